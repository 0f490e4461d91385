"""Definitions of the product's terms, for the `term` template tag and `docs/glossary.md`."""

from functools import cache
from pathlib import Path

import yaml


@cache
def load_glossary() -> dict[str, str]:
    """Return each term's definition, from the YAML files in this directory."""
    paths = sorted(Path(__file__).parent.glob("*.yaml"))
    return {term: text for path in paths for term, text in yaml.safe_load(path.read_text()).items()}
