PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCHMARKS ?= $(basename $(notdir $(shell grep -l '^def main' benchmarks/*.py)))
ONNXCOV := $(BIN)/onnxcov
DEMO := --census build/demo.db
MODERN := --census modern --select 'language/*genai-int4' --select 'speech/whisper/*'

.PHONY: setup demo test lint bench reports

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,dask,onnxruntime,openvino,tract,opencv]'
	touch $@

demo: setup
	$(ONNXCOV) scan $(DEMO) "$$($(BIN)/python -c 'import onnx; print(onnx.__path__[0])')/backend/test/data/light"
	$(ONNXCOV) hist $(DEMO)
	$(ONNXCOV) plan $(DEMO) --target 90%
	$(ONNXCOV) plan --census zoo --target 90%
	$(ONNXCOV) plan $(MODERN) --target 90%
	$(ONNXCOV) verify $(MODERN) --target 90%

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: setup
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name; done

reports: setup
	ONNXCOV=$(ONNXCOV) scripts/zoo_report.sh reports --format markdown --format svg
	$(BIN)/python scripts/compare_corpora.py >reports/corpora.md
