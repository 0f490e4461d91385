import subprocess
import sys
from pathlib import Path


class PytestRunner:
    """Runs pytest for `manage.py test [paths or dotted modules] [-k KEYWORD] [--failfast]`."""

    @classmethod
    def add_arguments(cls, parser):
        parser.add_argument("-k", dest="keyword", help="Run only the tests whose names match.")

    def __init__(self, keyword=None, failfast=False, **_):
        self.options = [f"-k={keyword}"] * bool(keyword) + ["--exitfirst"] * failfast

    def run_tests(self, labels):
        paths = [label if "/" in label else _convert_module_to_path(label) for label in labels]
        return subprocess.call([sys.executable, "-m", "pytest", *self.options, *paths])


def _convert_module_to_path(module):
    path = Path(*module.split("."))
    return path if path.is_dir() else path.with_suffix(".py")
