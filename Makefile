PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraint constraints.txt
# Checks load the settings but must not touch the developer's own instance.
SCRATCH := SLUICEWAY_DATA=.venv/scratch

# Without cached bytecode, each service and each test process compiles every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-full test-outside lint bench pins

demo: .venv/installed
	exec $(BIN)/sluiceway up --demo $(ARGS)

test: lint .venv/browser
	$(BIN)/pytest -n 2 --dist loadfile

test-outside: .venv/browser
	$(BIN)/pytest -n 2 --dist loadfile -m "full and not long"

test-full: test test-outside
	$(BIN)/pytest -m long --timeout 3600

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.ingest $(ARGS)

pins: .venv/created
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --upgrade \
		--no-header --no-annotate --quiet --output-file constraints.txt

# Run from outside the clone, where a pyenv that lacks the version in .python-version still works.
.venv/created: .python-version
	@(cd / && $(PYTHON) - --environment-only --directory "$(CURDIR)/.venv") < install.py
	@touch $@

.venv/installed: pyproject.toml constraints.txt .venv/created
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/created
	$(INSTALL) --editable ".[dev]"
	@touch $@ .venv/installed

# The system's Chromium if there is one or apt can install it, otherwise Playwright's own.
.venv/browser: | .venv/installed-dev
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && [ -e /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi
	@touch $@
