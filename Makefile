PYTHON ?= python3
BIN := .venv/bin
PEERS := benchmarks/.peers
NEWEST := .venv/newest
NO_VECTOR_SORT := NPY_DISABLE_CPU_FEATURES="X86_V3 X86_V4 AVX512_ICL AVX512_SPR"
PYTEST := -m pytest -q --numprocesses=auto --maxprocesses=4 --dist=loadfile

.PHONY: demo test test-long test-newest lint docs accuracy benchmark

demo: .venv/product
	$(BIN)/calibrant demo --html demo-report.html

test: .venv/tools
	$(BIN)/python -m compileall -q src
	OPENBLAS_NUM_THREADS=1 $(BIN)/python $(PYTEST) $(ALSO)

test-long: .venv/tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/python $(PYTEST) --long

test-newest: $(NEWEST)/ready
	OPENBLAS_NUM_THREADS=1 $(NEWEST)/bin/python $(PYTEST)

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
	$(PEERS)/bin/python -m benchmarks.losses

benchmark: $(PEERS)/ready
	$(PEERS)/bin/python -m compileall -q src
	$(PEERS)/bin/python -m benchmarks.speed
	$(NO_VECTOR_SORT) $(PEERS)/bin/python -m benchmarks.speed operations --inputs continuous weighted

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@

$(NEWEST)/ready: pyproject.toml
	python3.15 -m venv --clear $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --editable '.[test]'
	touch $@

$(PEERS)/ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --editable . --requirement benchmarks/requirements.txt
	touch $@
