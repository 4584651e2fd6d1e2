# Each target sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements.lock
# pip before 25.3 passes the first variable on to a package's build, and later versions the second.
INSTALL := PIP_CONSTRAINT=$(LOCK) PIP_BUILD_CONSTRAINT=$(LOCK) $(BIN)/python -m pip install --quiet
UPGRADE ?= --upgrade

.PHONY: demo test lint docs surface lock

demo: .venv/installed
	$(BIN)/abstain demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

surface: .venv/installed-dev
	$(BIN)/python -m tests.surface

lock: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --group build --universal --python-version 3.11 \
		--quiet --no-annotate --custom-compile-command "make lock" --output-file $(LOCK) $(UPGRADE)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("abstain needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(LOCK) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml $(LOCK) | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/installed
