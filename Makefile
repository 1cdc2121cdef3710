PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
# The interpreter that `check-wheel` installs the core package into.
WHEEL_PYTHON ?= python3.15
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint check-wheel box2d peers benchmarks gallery schemas

demo: .venv/.core
	$(BIN)/genomekit demo -o demo

test: .venv/.dev
	$(BIN)/pytest -n auto $(PYTEST_ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: .venv/.dev
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	PYTHON=$(WHEEL_PYTHON) .ci/check-install dist/*.whl

# Box2D has no wheel for Python 3.14, and its build runs swig without declaring it.
box2d: BOX2D_BIN := $(abspath $(or $(VIRTUAL_ENV),.venv))/bin
box2d: $(if $(VIRTUAL_ENV),,.venv/.core)
	"$(BOX2D_BIN)/python" -m pip install --quiet "gymnasium[classic-control]" swig setuptools
	PATH="$(BOX2D_BIN):$$PATH" python -m pip install --quiet --no-build-isolation box2d-py==2.3.8

peers: .venv/.dev
	$(PIP) --constraint constraints.txt --group bench

benchmarks: peers
	$(BIN)/python -m benchmarks $(ONLY)

gallery: .venv/.dev
	$(BIN)/python gallery/rebuild.py

schemas: .venv/.core
	$(BIN)/python schemas/generate.py

.venv/.python: .python-version
	@$(PYTHON) -c "" 2>/dev/null || { \
	  echo "$(PYTHON) was not found. Install Python $(PYTHON_VERSION) from python.org, or with"; \
	  echo "  uv python install $(PYTHON_VERSION)    or    pyenv install $(PYTHON_VERSION)"; \
	  echo "If it is installed under another name, run: make PYTHON=/path/to/python"; \
	  exit 1; } >&2
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/.core: .venv/.python pyproject.toml
	$(PIP) --editable .
	touch $@

.venv/.dev: .venv/.python pyproject.toml constraints.txt
	$(PIP) --constraint constraints.txt --editable ".[all]" --group test --group lint
	touch .venv/.core $@
