# `make demo` and `make test` set up what they need: a virtual environment in .venv, and Pango for the PDF.
PYTHON ?= python3
BIN := .venv/bin
HAS_LIBRARIES := $(BIN)/python -c "import lightgbm, weasyprint" >/dev/null 2>&1
HAS_TEST_TOOLS := command -v pdfsig >/dev/null && fc-list :lang=zh | grep -q .

.PHONY: demo test lint lowest

demo: .venv/installed
	@$(HAS_LIBRARIES) || sh .ci/system-packages
	$(BIN)/xaireport demo

# Each core runs a test process, and OpenMP's threads would only wait for each other.
test: .venv/installed-dev
	@$(HAS_LIBRARIES) && $(HAS_TEST_TOOLS) || sh .ci/system-packages poppler-utils fontconfig fonts-wqy-microhei
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo, and an import of each extra, on the lowest versions that pyproject.toml allows. With XAIREPORT_DEBUG, an
# analysis that fails ends the run instead of being listed as not run.
lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --resolution lowest-direct --python .venv-lowest --editable '.[all]'
	.venv-lowest/bin/python -c "import catboost, distributed, pyreadstat, skops.io, statsmodels.api, xgboost"
	XAIREPORT_DEBUG=1 .venv-lowest/bin/xaireport demo --out .venv-lowest/demo

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@
