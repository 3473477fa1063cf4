PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench simulate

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

simulate: .venv/has-test
	$(BIN)/python -m simulations

docs: .venv/has-core
	$(BIN)/fourfold explain --all -o docs/measures.md > /dev/null
	$(BIN)/python docs/options.py > docs/options.md
	$(BIN)/python docs/products.py > docs/products.md

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
