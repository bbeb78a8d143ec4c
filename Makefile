PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench

demo: .venv/has-base
	$(BIN)/flankwatch demo

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.daemon

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The demo needs only the base install, which is quick.
.venv/has-base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
