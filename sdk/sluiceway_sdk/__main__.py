from sluiceway_sdk.cli import main

main(prog_name="sluiceway")
