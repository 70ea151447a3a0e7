PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install

demo: install
	$(BIN)/asd-stream --demo

test: install
	$(BIN)/pytest --numprocesses 2

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy -p asd_stream
	$(BIN)/lint-imports

# Every time, since a strict editable install does not see files added after it.
install: $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]" --config-settings editable_mode=strict

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=23"
