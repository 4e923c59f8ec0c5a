PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PEERS := $(CURDIR)/.venv-peers/bin/python
DEMO_TRAINING := --weights none --epochs 20 --imgsz 128 --batch 8 --set nbs=8
BENCH := "$(BIN)/python" -m benchmarks
BENCH_FOLDER ?= .bench

.PHONY: demo test lint check-install bench bench-curate bench-train bench-scores

demo: .venv/installed
	mkdir -p demo
	"$(BIN)/curate" -C demo demo sources
	"$(BIN)/curate" -C demo ingest sources/flights sources/stills
	"$(BIN)/curate" -C demo dedupe
	"$(BIN)/curate" -C demo split --ratio 7:2:1
	"$(BIN)/train" -C demo asca --manifest $(DEMO_TRAINING)

test: .venv/installed
	OMP_NUM_THREADS=1 "$(BIN)/python" -m pytest --numprocesses 2 --dist loadfile

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

check-install: .venv/installed
	"$(BIN)/python" .ci/check_install.py

# These need WILDFIRE_DATA: see docs/benchmarks.md.
bench: bench-curate bench-train bench-scores

bench-curate: .venv/installed .venv-peers/installed
	$(BENCH).curation_speed "$(PEERS)"
	$(BENCH).scene_recall
	$(BENCH).split_balance
	$(BENCH).hamming_search
	$(BENCH).scale
	$(BENCH).every_command curate
	$(BENCH).review_latency "$(BENCH_FOLDER)/review"
	"$(BIN)/python" -m pytest tests/review/test_real_data.py -s

bench-train: .venv/installed
	$(BENCH).every_command train small zipped photos
	$(BENCH).training_speed
	$(BENCH).prediction_speed
	$(BENCH).wavelet_speed

bench-scores: .venv/installed
	OMP_NUM_THREADS=1 $(BENCH).overfit
	$(BENCH).real_runs "$(BENCH_FOLDER)"

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet -e ".[train,dev]"
	touch $@

.venv-peers/installed:
	$(PYTHON) -m venv .venv-peers
	"$(PEERS)" -m pip install --quiet imagededup cleanvision
	touch $@
