PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test run lock

setup: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: setup
	test -f demo/params.yaml || $(BIN)/emodsc init demo --preset demo
	cd demo && ../$(BIN)/emodsc repro

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

run: setup
	$(BIN)/emodsc repro

# Pins what .venv holds. CUDA's packages are left to torch, which pins its own on each platform.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' \
		| grep -viE '^(nvidia|cuda|triton)' > requirements.lock
