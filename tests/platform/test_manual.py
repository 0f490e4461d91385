"""Check that everything the manual mentions exists."""

import re

import click
import pytest

from frontend.operations.metrics import GAUGES
from sluiceway_sdk.cli import main
from tests.frontend.test_route_permissions import ENDPOINTS
from tests.manual import PAGES, ROOT, get_page_name, iter_markdown_tokens

PACKAGES = ("platform", "traces", "evals", "goldens", "frontend", "sdk")
VARIABLE = r"\bSLUICEWAY_[A-Z_]*[A-Z]\b"
# Internal variables that Sluiceway passes to its own child processes.
PRIVATE_VARIABLES = {"SLUICEWAY_LISTEN_HOST", "SLUICEWAY_SUPERVISED"}

parametrize_pages = pytest.mark.parametrize("document", PAGES, ids=get_page_name)


def read_code_lines(document):
    code = [t.content for t in iter_markdown_tokens(document) if t.type in ("fence", "code_inline")]
    return "\n".join(code).replace("\\\n", " ").splitlines()


def collect_commands(command, path=()):
    commands, context = {path: command}, click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else []:
        commands |= collect_commands(command.get_command(context, name), (*path, name))
    return commands


def get_option_names(command):
    names = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
    return names | {"--help"}


@parametrize_pages
def test_commands_and_options_exist(document):
    commands = collect_commands(main)
    all_options = set().union(*map(get_option_names, commands.values()))
    for line in read_code_lines(document):
        if option := re.match(r"--[a-z][a-z-]*(?= |$)", line):
            assert option[0] in all_options or f'"{option[0]}"' in read_script_sources(), line
        for call in re.findall(r"(?:^|[ (]|bin/)sluiceway ([a-z][^#>&;)]*)", line):
            words, path = re.sub(r"'.*?'|\".*?\"|\| .*", "", call).split(), ()
            while words and isinstance(commands[path], click.Group):
                choices = [(*path, name) for name in words.pop(0).split("|")]
                assert set(choices) <= set(commands), line
                path = choices[0]
            mentioned = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(words)))
            assert mentioned <= get_option_names(commands[path]), line


def test_command_reference_lists_every_command_and_option():
    code = "\n".join(read_code_lines(ROOT / "docs/reference/commands.md"))
    documented_options = set(re.findall(r"--?[a-z][a-z-]*", code))
    for path, command in collect_commands(main).items():
        assert " ".join(("sluiceway", *path)) in code
        for param in command.params:
            if isinstance(param, click.Option) and not param.hidden:
                assert set(param.opts) <= documented_options, path


def test_benchmark_modules_exist():
    modules = re.findall(r"-m (benchmarks[\w.]+)", (ROOT / "docs/benchmarks.md").read_text())
    assert modules
    for module in modules:
        path = ROOT / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


def read_script_sources():
    return read_sources("benchmarks", "sdk/examples") + (ROOT / "install.py").read_text()


def read_sources(*directories):
    return "".join(file.read_text() for name in directories for file in (ROOT / name).rglob("*.py"))


@parametrize_pages
def test_make_targets_exist(document):
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    mentioned = re.findall(r"^make ([a-z-]+)", "\n".join(read_code_lines(document)), re.MULTILINE)
    assert set(mentioned) <= set(targets)


def test_documented_variables_exist_and_every_setting_is_documented():
    documented = set(re.findall(VARIABLE, "".join(each.read_text() for each in PAGES)))
    code = read_sources(*PACKAGES) + (ROOT / "docker-compose.yml").read_text()
    assert documented - set(re.findall(VARIABLE, code)) == set()
    assert set(re.findall(VARIABLE, read_sources("platform"))) - documented == PRIVATE_VARIABLES


def read_anchors(document):
    headings = re.findall(r"^#+ (.+)", document.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@parametrize_pages
def test_relative_links_resolve(document):
    links = [
        token.attrGet("href") or token.attrGet("src") for token in iter_markdown_tokens(document)
    ]
    for link in [link for link in links if link and "://" not in link]:
        name, _, anchor = link.partition("#")
        target = document.parent / name if name else document
        assert target.exists(), link
        assert not anchor or anchor in read_anchors(target), link


def test_readme_links_to_every_page():
    readme, *pages = PAGES
    links = {token.attrGet("href") for token in iter_markdown_tokens(readme)}
    assert {page.relative_to(ROOT).as_posix() for page in pages} <= links


@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guides/*.md")), ids=get_page_name)
def test_guide_opens_with_an_example(guide):
    introduction = guide.read_text().partition("\n## ")[0]
    assert "```" in introduction


def normalize_route(route):
    return re.sub(r"<.*?>|\{.*?\}|\b[A-Z]{2,}\b", "*", route.partition("?")[0])


@parametrize_pages
def test_api_calls_exist(document):
    """A page may omit a path prefix, and may replace a path parameter with a value."""
    served = [(method, normalize_route(route).split("/")) for method, route, _ in ENDPOINTS]
    for line in read_code_lines(document):
        if call := re.match(r"(GET|POST|PUT|PATCH|DELETE) /?((?:\{.*?\}|\S)+)", line):
            mentioned = normalize_route(call[2]).split("/")
            assert any(
                method == call[1]
                and parts[-len(mentioned) :].count("*") < len(mentioned)
                and all(a in (b, "*") for a, b in zip(parts[::-1], mentioned[::-1], strict=False))
                for method, parts in served
            ), line


def test_metrics_exist():
    mentioned = re.findall(r"`sluiceway_(\w+)`", (ROOT / "docs/guides/monitor.md").read_text())
    assert {*GAUGES, "rejected", "service_up"} >= set(mentioned) != set()
