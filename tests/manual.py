"""Parse the manual and run its shell blocks."""

import re
import subprocess
from pathlib import Path

from markdown_it import MarkdownIt

from tests.instance import SLUICEWAY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These install or start the product, which test_deployment.py and test_up.py do.
SETUP_COMMAND = re.compile(
    r"(?m)^(make|pip|python3 install.py|docker|git|cd|\.|sluiceway up)( .*)?\n"
)
EXIT_CODE_COMMENT = re.compile(r"(?m)^(.+?) +# exit (\d).*")


def get_page_name(document):
    """Return the path of `document` without `docs/` and `.md`, such as `guides/install`."""
    return document.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def iter_markdown_tokens(document):
    for token in MarkdownIt().enable("table").parse(document.read_text()):
        yield token
        yield from token.children or []


def read_code_blocks(document, language):
    return [token.content for token in iter_markdown_tokens(document) if token.info == language]


def run_shell_blocks(document, instance, directory, key="", extra_script="", **placeholders):
    """Run the `sh` blocks of `document`, then `extra_script`, in one shell.

    Each command must exit with 0, or with the code in its `# exit N` comment.
    """
    script = SETUP_COMMAND.sub("", "".join(read_code_blocks(document, "sh"))) + extra_script
    script = EXIT_CODE_COMMENT.sub(r"code=0; \1 || code=$?; test $code = \2", script)
    for name, value in placeholders.items():
        script = script.replace(name, value)
    assert script.strip()
    (directory / ".curlrc").write_text("fail-with-body\nsilent\n")
    environment = instance.env | {
        "PATH": f"{SLUICEWAY.parent}:{instance.env['PATH']}",
        "CURL_HOME": str(directory),
        "SLUICEWAY_URL": instance.url,
        "SLUICEWAY_API_KEY": key,
    }
    shell = ["bash", "-euxo", "pipefail", "-c", script]
    subprocess.run(shell, cwd=directory, env=environment, stdin=subprocess.DEVNULL, check=True)
