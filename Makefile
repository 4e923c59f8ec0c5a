PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
DEMO_TRAINING := --weights none --epochs 20 --imgsz 128 --batch 8 --set nbs=8

.PHONY: demo test lint bench

demo: .venv/installed
	mkdir -p demo
	"$(BIN)/curate" -C demo demo sources
	"$(BIN)/curate" -C demo ingest sources/flights sources/stills
	"$(BIN)/curate" -C demo dedupe
	"$(BIN)/curate" -C demo split --ratio 7:2:1
	"$(BIN)/train" -C demo asca --manifest $(DEMO_TRAINING)

test: .venv/installed
	"$(BIN)/python" -m pytest

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

# Needs WILDFIRE_DATA: see docs/benchmarks.md.
bench: .venv/installed
	"$(BIN)/python" -m benchmarks.curation_speed
	"$(BIN)/python" -m benchmarks.scene_recall
	"$(BIN)/python" -m benchmarks.split_balance
	"$(BIN)/python" -m benchmarks.training_speed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet -e ".[train,dev]"
	touch $@
