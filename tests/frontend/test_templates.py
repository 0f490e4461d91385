import os
import re
from pathlib import Path

from django.template import Context, Template

from frontend.glossary import load_glossary

ROOT = Path(__file__).parents[2]
TEMPLATES = sorted((ROOT / "frontend/templates").rglob("*.html"))


def test_manual_glossary_matches_page_definitions():
    rows = [
        f"| {term[0].upper()}{term[1:]} | {text} |\n"
        for term, text in sorted(load_glossary().items())
    ]
    expected = "# Glossary\n\n| Term | Meaning |\n| --- | --- |\n" + "".join(rows)
    path = ROOT / "docs/glossary.md"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(expected)
    assert path.read_text() == expected, "UPDATE_SNAPSHOTS=1 rewrites the glossary."


def test_templates_use_only_defined_terms():
    source = "".join(path.read_text() for path in TEMPLATES)
    terms = {term.lower() for term in re.findall(r'\{% term "([^"]+)"', source)}
    assert terms
    assert terms - load_glossary().keys() == set()


def test_list_items_iterates_dict_with_key_named_items():
    template = Template(
        "{% for key, value in detail|list_items %}{{ key }}={{ value }}{% endfor %}"
    )
    assert template.render(Context({"detail": {"items": 40}})) == "items=40"


def test_templates_never_iterate_items_method():
    loop = re.compile(r" in [\w.]+\.items %}")
    assert [path.name for path in TEMPLATES if loop.search(path.read_text())] == []
