#!/usr/bin/env python
"""Django's CLI. Without DATABASE_URL it uses the embedded databases, and starts them if needed."""

import os
import sys
from contextlib import nullcontext

from django.core.management import execute_from_command_line

from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.embedded_databases import install_databases
from sluiceway.runtime.environment import check_environment
from sluiceway.runtime.instance import configure_django, ensure_databases
from sluiceway_sdk.errors import SluicewayError

COMMANDS_WITHOUT_DATABASE = {"help", "--help", "-h", "version", "--version", "test", "startapp"}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        check_environment()
        data_directory = DataDirectory.from_path()
        configure_django(data_directory)
        if command == "dbshell":
            os.environ["PATH"] += f"{os.pathsep}{install_databases()}"
        with (
            nullcontext()
            if command in COMMANDS_WITHOUT_DATABASE
            else ensure_databases(data_directory)
        ):
            execute_from_command_line(sys.argv)
    except SluicewayError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
