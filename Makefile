PYTHON ?= python3
BIN := .venv/bin

# Python then compiles the modules that are used, in place of pip compiling them all.
export PIP_COMPILE := 0
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs site examples bench simulate

demo: .venv/has-core
	$(BIN)/fourfold demo

test: .venv/has-test
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.continuous
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.designs
	$(BIN)/python -m benchmarks.servers
	$(BIN)/python -m benchmarks.classes
	$(BIN)/python -m benchmarks.changes
	$(BIN)/python -m benchmarks.suspects
	$(BIN)/python -m benchmarks.parsers

simulate: .venv/has-test .venv/has-simulate
	$(BIN)/python -m simulations

docs: .venv/has-test
	$(BIN)/python -m manual
	$(MAKE) site

site: .venv/has-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

examples: .venv/has-core
	$(BIN)/python -m manual.files examples

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
