PYTHON ?= python3
BIN := .venv/bin
PEERS := benchmarks/.peers

.PHONY: demo test lint accuracy benchmark

demo: .venv/product
	$(BIN)/calibrant demo --html demo-report.html

test: .venv/tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

accuracy: $(PEERS)/ready
	$(PEERS)/bin/python -m benchmarks.error_rates
	$(PEERS)/bin/python -m benchmarks.thresholds
	$(PEERS)/bin/python -m benchmarks.recalibration

benchmark: $(PEERS)/ready
	$(PEERS)/bin/python -m benchmarks.speed
	$(PEERS)/bin/python -m benchmarks.losses

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@

$(PEERS)/ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@
