PYTHON ?= python3
BIN := .venv/bin

.PHONY: install develop demo test test-quick test-compose bench lint stubs check-stubs

install: .venv/has-boosting
develop: .venv/has-dev

.venv/has-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	$(BIN)/python -m compileall -q hedgerow common active_service passive_service
	$(BIN)/hedgerow compile
	touch $@

demo: install
	$(BIN)/hedgerow demo

# Three workers keep two cores busy, since many tests wait on timeouts.
test: lint check-stubs
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-quick: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/common tests/active tests/passive tests/client --ignore tests/active/report

test-compose:
	bash docker/test-compose.sh

# `make bench BENCH=--install` first, for the peers. BENCH also takes cases, --quick and --data DIR.
bench: develop
	$(BIN)/python -m benchmarks.speed $(BENCH)

lint: develop
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos

# Generated imports follow the path below -I, so the protos' folder is mapped to the package that holds the stubs.
generate = $(BIN)/python -m grpc_tools.protoc -Ihedgerow_common/v1=protos/hedgerow/v1 \
	--python_out=$(1) --pyi_out=$(1) --grpc_python_out=$(1) protos/hedgerow/v1/*.proto

stubs: develop
	$(call generate,common)

check-stubs: develop
	fresh=$$(mktemp -d) && trap 'rm -r $$fresh' EXIT && $(call generate,$$fresh) && \
		diff -r -x __init__.py -x __pycache__ $$fresh/hedgerow_common/v1 common/hedgerow_common/v1
