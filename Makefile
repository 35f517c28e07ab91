PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
PLAIT := $(abspath $(BIN)/plait)
# These install dbt's adapters, Trino and ZetaSQL, and take minutes. The other heavy engines come with EXTRAS=ci.
QUICK := --ignore tests/warehouses/hosted --ignore tests/warehouses/bigquery/test_googlesql.py -k 'not trino'

.PHONY: demo test lint benchmark install

demo: .venv/installed-runtime
	cd examples/shop && $(PLAIT) build && $(PLAIT) show --select customers

test: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup $(if $(filter dev,$(EXTRAS)),$(QUICK))

# mypy reads the types of every warehouse client.
lint: .venv/installed-ci
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python benchmarks/race.py

install: .venv/installed-$(EXTRAS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.$(if $(filter runtime,$*),,[$*])'
	@# Only its tests are wanted: its dependencies are dbt itself.
	$(if $(filter runtime,$*),,$(BIN)/python -m pip install --quiet --no-deps dbt-tests-adapter==1.20.0)
	touch $@
