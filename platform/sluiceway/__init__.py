"""The Sluiceway server: settings, URLs, commands and the services that `sluiceway up` runs."""

import sys

# Some installers ignore the upper bound of `requires-python`. Any Python must parse this file.
if sys.version_info[:2] != (3, 14):
    print(
        f"Error: the Sluiceway server needs Python 3.14, and this is {sys.version.split()[0]}. "
        "Install it with install.py, which fetches that version.",
        file=sys.stderr,
    )
    sys.exit(2)
