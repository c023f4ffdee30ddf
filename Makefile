PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/run
	$(BIN)/weatherviz $(ARGS)

test: .venv/dev
	$(BIN)/pytest $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# grad-cam and Ultralytics each bring a build of cv2. The headless one goes in last, since it needs no libGL.
.venv/run: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable .
	$(BIN)/pip install --force-reinstall --no-deps opencv-python-headless
	touch $@

.venv/dev: .venv/run
	$(BIN)/pip install --editable '.[dev]'
	touch $@
