PYTHON ?= python3
PORT ?= 8000
REPO ?= .
CLONES ?= ~/clones
BIN := .venv/bin

.PHONY: install run test lint demo benchmark faults reference

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

run: install
	$(BIN)/riskline serve --port $(PORT)

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: install
	$(BIN)/python -m tests.demo $(REPO)

benchmark: install
	$(BIN)/python -m benchmarks.speed $(CLONES)

faults: install
	$(BIN)/python -m benchmarks.faults

reference: install
	$(BIN)/python -m bot.config_reference
