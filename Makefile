BIN := .venv/bin
PORT ?= 8000
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile $(PYTEST_OPTIONS)

.PHONY: demo test test-stack lint docs bench soak

demo: .venv/installed
	$(BIN)/trialmon serve --demo --port $(PORT)

test: lint
	$(PYTEST) -m 'not stack'

# Tests with real processes, then the server's tests again on PostgreSQL and Redis.
test-stack: .venv/installed-dev
	$(PYTEST) -m stack
	$(PYTEST) -m 'not sqlite' --ds=tests.stack.settings tests/server tests/firewall

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: .venv/installed-dev
	$(BIN)/python -m docs.generator

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(AREAS)

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak $(SOAK_OPTIONS)

$(BIN)/pip:
	python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "trialmon needs Python 3.11 or later")'
	python3 -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing trialmon into .venv ..."
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing trialmon and its test tools into .venv ..."
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
