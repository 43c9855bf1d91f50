# Each target makes the virtual environment that it needs.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo serve test lint stubs bench load extras

demo: .venv/.main
	$(BIN)/memory-steward demo

serve: .venv/.main
	$(BIN)/memory-steward serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev .venv-stubs/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	rm -rf build/stubs && mkdir -p build/stubs
	PATH="$(CURDIR)/.venv-stubs/bin:$$PATH" bash scripts/stubs.sh build/stubs
	diff -r -x __pycache__ build/stubs/memory_steward/v1 client/memory_steward/v1 \
		|| { echo "The stubs are stale: run 'make stubs'."; exit 1; }

stubs: .venv-stubs/.ready
	PATH="$(CURDIR)/.venv-stubs/bin:$$PATH" bash scripts/stubs.sh client

# DATA is the folder of evaluation sets. Without it, the figures that need them are left out.
bench: .venv/.dev .venv-peers/.ready
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

load: .venv/.dev
	$(BIN)/python -m load $(ARGS)

# What the tests of the LiteLLM plug-in and of the second encoder need. They skip without it.
extras: .venv/.extras .venv-litellm/.ready

.venv/.main: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.main
	$(BIN)/python $(INSTALL) -c constraints.txt -e ".[dev]"
	touch $@

.venv/.extras: .venv/.dev
	$(BIN)/python $(INSTALL) -c constraints.txt -e ".[sentence-transformers]"
	touch $@

# An older generator, so that the stubs load under the grpcio and protobuf that gateways pin.
.venv-stubs/.ready:
	$(PYTHON) -m venv .venv-stubs
	.venv-stubs/bin/python $(INSTALL) grpcio-tools==1.75.1 mypy-protobuf==5.1.0
	touch $@

.venv-litellm/.ready: examples/litellm/requirements.txt client/pyproject.toml
	$(PYTHON) -m venv .venv-litellm
	.venv-litellm/bin/python $(INSTALL) -r examples/litellm/requirements.txt -e ./client
	touch $@

# semantic-router declares Python below 3.14. It runs on ours, so all are timed on one interpreter.
.venv-peers/.ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python $(INSTALL) --ignore-requires-python -r $<
	touch $@
