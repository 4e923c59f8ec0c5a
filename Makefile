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

# Each benchmark is a target, so that `make -k` goes on after one that misses its aim.
bench-curate: $(addprefix run-,curation_speed scene_recall split_balance hamming_search scale review_latency) time-curate
	"$(BIN)/python" -m pytest tests/review/test_real_data.py -s

bench-train: time-train run-training_speed run-prediction_speed run-wavelet_speed

bench-scores: run-overfit run-real_runs

run-curation_speed: .venv-peers/installed
run-curation_speed: ARGUMENTS = "$(PEERS)"
run-review_latency: ARGUMENTS = "$(BENCH_FOLDER)/review"
run-real_runs: ARGUMENTS = "$(BENCH_FOLDER)"
run-overfit: export OMP_NUM_THREADS = 1
time-train: ARGUMENTS = small zipped photos

run-%: .venv/installed
	$(BENCH).$* $(ARGUMENTS)

time-%: .venv/installed
	$(BENCH).every_command $* $(ARGUMENTS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet -e ".[train,dev]"
	touch $@

.venv-peers/installed:
	$(PYTHON) -m venv .venv-peers
	"$(PEERS)" -m pip install --quiet imagededup cleanvision
	touch $@
