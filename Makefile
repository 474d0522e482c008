PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test faults lowest lint pins

demo: $(VENV)/installed
	$(BIN)/topicstorm demo

test: $(VENV)/installed-dev
	$(BIN)/pytest

faults: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q src  # Hundreds of processes load it.
	$(BIN)/pytest --slow -s --durations 0 --durations-min 10 -k "test_faults or slow" tests/storm tests/cluster

# The oldest release of each dependency that pyproject.toml allows: the servers' modules load, and the demo runs.
lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --quiet --python $(VENV)/lowest --resolution lowest-direct --editable .
	$(VENV)/lowest/bin/python -W ignore -c 'import topicstorm.ops.cluster.checks, topicstorm.storm.topology, topicstorm.stream.metrics, topicstorm.web.server'
	$(VENV)/lowest/bin/topicstorm demo --no-serve --out $(VENV)/lowest/demo >/dev/null

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/installed
