# Needs only some Python 3, make and a C compiler: uv finds or fetches Python 3.12 or 3.13.
BIN := .venv/bin
UV := $(shell command -v uv 2>/dev/null || echo .uv/bin/uv)
# pyenv hides the versions that are not selected, so look among them too.
ANY_PYTHON := >=3.12,<3.14
PYTHON ?= $(or $(firstword $(wildcard $(shell pyenv root 2>/dev/null)/versions/3.1[23].*/bin/python)),$(ANY_PYTHON))
QUESTION := What is included in total harvest payments?

.PHONY: install demo test test-corpus faults lint

install: .venv/installed

demo: install
	$(BIN)/kg add data/sample --store demo.kg
	$(BIN)/kg search "$(QUESTION)" --store demo.kg -k 3

test: install
	$(BIN)/pytest -n 2 --dist loadgroup -m "not corpus"

test-corpus: install
	$(BIN)/pytest -n 2 --dist loadgroup -m corpus

faults: install
	KG_FAULT_ROUNDS=50 $(BIN)/pytest -n 2 tests/faults

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml | $(UV)
	test -x $(BIN)/python || $(UV) venv --quiet --python "$(PYTHON)" .venv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --editable ".[dev]"
	touch $@

.uv/bin/uv:
	python3 -m pip install --quiet --target .uv uv || (python3 -m venv .uv && .uv/bin/pip install --quiet uv)
