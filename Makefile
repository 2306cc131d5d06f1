PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LAKES := .venv-lakes
KAFKA := .venv-kafka
SPARK35 := .venv-spark35
PYTHONS ?= python3.10 python3.15
COPY_JARS := mvn --batch-mode --quiet --file tests/lakes/real/pom.xml dependency:copy-dependencies -DexcludeTransitive
COPY_KAFKA := mvn --batch-mode --quiet --file tests/streaming/kafka/pom.xml dependency:copy-dependencies
BOUNDS_TESTS := $(addprefix tests/learning/test_,kernels.py properties.py recovery.py updates.py)

help: ## List the targets
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/'

demo: $(VENV)/.installed ## Learn, score and report on the bundled example, in ./demo
	$(BIN)/pdfa-spark demo

test: $(VENV)/.dev ## Run the tests; those on Spark need a JDK 17 or later
	$(BIN)/pytest -n 2 --dist loadfile -ra $(ARGS)

lint: $(VENV)/.dev ## Check style everywhere, and types and the direction of imports in the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

faults: $(VENV)/.dev ## Kill executors, drivers and writers, and fill the disk
	PDFA_SLOW=1 $(BIN)/pytest tests/cluster tests/storage/test_killed_runs.py

bounds: $(VENV)/.dev ## Run the learner with numba's checks of every array index
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -m "not spark" $(BOUNDS_TESTS)

lakes: $(SPARK35)/.installed $(LAKES)/.fetched ## Run on HDFS, YARN, S3, Azure, Hive, Delta and Iceberg; needs mvn, npm and weed
	PDFA_LAKES=$(abspath $(LAKES)) $(SPARK35)/bin/pytest tests/lakes/real -ra $(ARGS)

kafka: $(KAFKA)/.fetched ## Score a stream from a real Kafka broker; needs mvn
	PDFA_KAFKA=$(abspath $(KAFKA)) $(BIN)/pytest tests/streaming/kafka -ra $(ARGS)

databases: $(VENV)/.dev ## Read from a real PostgreSQL, on both engines; needs its initdb
	PDFA_DATABASES=1 $(BIN)/pytest tests/databases/test_postgres.py -ra $(ARGS)

pages: $(VENV)/.dev ## Check the report on real logs, and in Firefox; needs firefox-esr, geckodriver and pdftotext
	PDFA_PAGES=$(or $(PAGES),1) $(BIN)/pytest -n 2 --dist loadgroup tests/report/real -ra $(ARGS)

installs: $(VENV)/.dev ## Install afresh on the oldest and the newest Python, named in PYTHONS, and use it
	PDFA_PYTHONS="$(PYTHONS)" $(BIN)/pytest -n 2 tests/installs/test_fresh.py -ra $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# Its Connect client holds NumPy below 2, which newer Arrow refuses.
$(SPARK35)/.installed: pyproject.toml
	$(PYTHON) -m venv $(SPARK35)
	$(SPARK35)/bin/pip install --quiet --editable '.[delta]' 'pyspark[connect]==3.5.*' 'pyarrow<26' pytest chispa hypothesis
	touch $@

$(LAKES)/.fetched: tests/lakes/real/pom.xml
	rm -rf $(LAKES)
	$(COPY_JARS) -DincludeScope=runtime -DoutputDirectory=$(abspath $(LAKES))/connectors
	$(COPY_JARS) -DexcludeScope=runtime -DoutputDirectory=$(abspath $(LAKES))/servers
	npm install --prefix $(LAKES) --silent --no-audit --no-fund --ignore-scripts azurite@3
	touch $@

$(KAFKA)/.fetched: tests/streaming/kafka/pom.xml $(VENV)/.dev
	rm -rf $(KAFKA)
	$(COPY_KAFKA) -Pbroker -DoutputDirectory=$(abspath $(KAFKA))/broker
	$(COPY_KAFKA) -Pconnector -DoutputDirectory=$(abspath $(KAFKA))/connector \
		-Dspark=$$($(BIN)/python -c 'import pyspark; print(pyspark.__version__)')
	touch $@

.PHONY: help demo test lint faults bounds lakes kafka databases pages installs
