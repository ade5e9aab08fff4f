PYTHON ?= python3
BIN := .venv/bin
# The stages call `emodsc` by name.
REPRO := PATH="$(CURDIR)/$(BIN):$$PATH" dvc repro

.PHONY: setup demo test run ui general bench lock

setup: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: setup
	test -f demo/params.yaml || $(BIN)/emodsc init demo --preset demo
	cd demo && $(REPRO)

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --numprocesses 2 --dist loadfile

run: setup
	$(REPRO)

ui: setup
	$(BIN)/emodsc ui

# Trains the package's ready model anew. Corpora in general/data/raw are not downloaded.
general: setup
	test -f general/params.yaml || $(BIN)/emodsc init general --preset general
	cp src/emodsc/pipeline/presets/general.yaml general/params.yaml
	cd general && $(REPRO)
	install -D --mode=644 --target-directory=src/emodsc/models/general general/models/general/*

bench: setup
	@test -d "$(CORPORA)" || { echo "Set CORPORA to a folder with a folder for each corpus."; exit 1; }
	$(BIN)/python benchmarks/per_clip.py "$(CORPORA)"/*
	$(BIN)/python benchmarks/near_duplicates.py "$(CORPORA)"/*
	$(BIN)/python benchmarks/speech_found.py "$(CORPORA)"/*
	$(BIN)/python benchmarks/encoding.py "$(CORPORA)"/*
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/commands.py "$(CORPORA)"
	$(BIN)/python benchmarks/notebook.py "$(CORPORA)"/tess
	$(BIN)/python benchmarks/deploying.py start "$(CORPORA)"/ravdess
	$(BIN)/python benchmarks/deploying.py onnx "$(CORPORA)"/ravdess
	$(BIN)/python benchmarks/calls.py general "$(CORPORA)"/ravdess --time
	$(BIN)/python benchmarks/using.py "$(CORPORA)"/ravdess
	$(BIN)/python benchmarks/conditions.py general "$(CORPORA)"/ravdess
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/long_recordings.py
	$(BIN)/python benchmarks/folds.py

# Pins what .venv holds. CUDA's packages are left to torch, which pins its own on each platform.
# Lines with a marker are for other versions of Python, and stay.
lock:
	{ $(BIN)/pip freeze --all --exclude-editable | sed 's/+.*//' \
		| grep -viE '^(nvidia|cuda|triton|pip=)'; grep ';' requirements.lock; } > .venv/lock
	mv .venv/lock requirements.lock
