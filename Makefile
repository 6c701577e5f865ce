PYTHON ?= python3
BIN := .venv/bin
PEERS := benchmarks/.peers
LOWEST := .venv/lowest
PYTEST := -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

.PHONY: demo test test-lowest lint docs accuracy benchmark

demo: .venv/product
	$(BIN)/calibrant demo --html demo-report.html

test: .venv/tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/python $(PYTEST)

test-lowest: $(LOWEST)/ready
	OPENBLAS_NUM_THREADS=1 $(LOWEST)/bin/python $(PYTEST) --ignore=tests/examples \
		--ignore=tests/report/test_browser.py

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/tools
	$(BIN)/python -m docs.generate

accuracy: $(PEERS)/ready
	$(PEERS)/bin/python -m benchmarks.rough
	$(PEERS)/bin/python -m benchmarks.rough_decisions
	$(PEERS)/bin/python -m benchmarks.error_rates
	$(PEERS)/bin/python -m benchmarks.evidence
	$(PEERS)/bin/python -m benchmarks.thresholds
	$(PEERS)/bin/python -m benchmarks.policies
	$(PEERS)/bin/python -m benchmarks.monitor
	$(PEERS)/bin/python -m benchmarks.censoring
	$(PEERS)/bin/python -m benchmarks.slices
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

# Each "name>=version" of pyproject.toml becomes "name==version".
$(LOWEST)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	grep -oE '"[a-z-]+(\[[a-z]+\])?>=[0-9.]+"' pyproject.toml | grep -v hatchling \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/pins.txt --editable '.[test]'
	touch $@

$(PEERS)/ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@
