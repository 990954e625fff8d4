PYTHON ?= python3
BIN := .venv/bin
DEMO ?= spanmill-demo

.PHONY: install demo check quick-test test lint

install: .venv/all.installed

demo: .venv/train.installed
	$(BIN)/build-dataset demo $(DEMO)

# Side by side, as the type checker and the quick tests take about as long as each other.
check: install
	$(MAKE) -j 2 lint quick-test

quick-test: install
	$(BIN)/pytest -q -m "not slow"

test: install
	$(BIN)/pytest -n 2 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/pyright

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("spanmill needs Python 3.11, 3.12 or 3.13: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

# The demo leaves out Label Studio's server and the test tools, which are half of the download.
.venv/train.installed: EXTRAS := train
.venv/all.installed: EXTRAS := studio,train,llm,ratings,cluster,dev

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@
