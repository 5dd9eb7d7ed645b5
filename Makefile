PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet
DEMO := $(VENV)/demo-index

.PHONY: demo serve test test-server test-extras test-frameworks test-cluster test-docs lint

demo: $(VENV)/.core
	$(BIN)/cince index $(DEMO) examples/help-centre.jsonl
	@for query in "someone took my bike" "what does E21 mean" "can I get my money back"; do \
		printf '\n$$ cince search %s "%s" -k 2\n' $(DEMO) "$$query"; \
		$(BIN)/cince search $(DEMO) "$$query" -k 2 || exit 1; \
	done

serve: $(VENV)/.serve
	$(BIN)/cince index $(DEMO) examples/help-centre.jsonl
	$(BIN)/cince serve $(DEMO)

test: $(VENV)/.dev
	$(BIN)/pytest --ignore tests/extras --ignore tests/cluster --ignore tests/server --ignore tests/frameworks

# The page's tests need Chromium on the PATH.
test-server: $(VENV)/.server
	$(BIN)/pytest tests/server

test-extras: $(VENV)/.extras
	$(BIN)/pytest tests/extras

test-frameworks: $(VENV)/.frameworks
	$(BIN)/pytest tests/frameworks

test-cluster: $(VENV)/.cluster
	$(BIN)/pytest tests/cluster

# The API reference covers every integration, so its tests need them all.
test-docs: $(VENV)/.frameworks $(VENV)/.cluster
	$(BIN)/pytest tests/core/test_docs.py

# mypy checks our calls to torch, FastAPI, the frameworks and the rest against their own types.
lint: $(VENV)/.server $(VENV)/.frameworks $(VENV)/.cluster
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/.serve: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[serve]'
	touch $@

$(VENV)/.server: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[dev-server]'
	touch $@

# torch goes first and pinned, so that a machine with a CPU build of this version at hand takes that one.
$(VENV)/.train: pyproject.toml | $(BIN)/pip
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable '.[dev,train]'
	touch $@

# laserembeddings is the reference for our LASER. Its own pins are too old to install.
$(VENV)/.extras: $(VENV)/.train
	$(INSTALL) --editable '.[dev,train,use,laser]'
	$(INSTALL) --no-deps laserembeddings==1.1.2
	touch $@

# mteb needs torch.
$(VENV)/.frameworks: $(VENV)/.train
	$(INSTALL) --editable '.[dev-frameworks]'
	touch $@

$(VENV)/.cluster: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[dev,ray,pgvector]'
	touch $@
