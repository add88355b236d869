# Needs Python 3.11+, make and Node 20+. Each target sets up the rest inside this folder.

PYTHON ?= python3
UV := $(shell command -v uv || echo .tools/bin/uv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# No target calls a paid model, whatever credentials are about.
override CRASHLAB_LLM_BUDGET_USD := 0
export CRASHLAB_LLM_BUDGET_USD

.PHONY: demo test test-all bench chaos lint format protos contracts sdk snapshot setup

demo: .venv/.synced
	.venv/bin/crashlab run --suite swap,stock --skip-llm

test: setup
	.venv/bin/pytest -n 2 --dist loadfile -m "not slow"

# With the slow tests, and other people's libraries.
test-all: test
	.venv/bin/pytest -n 2 --dist loadfile -m slow

bench: setup
	.venv/bin/python -m bench

FAULTS ?= 200
SEED ?= 1
chaos: .venv/.synced
	.venv/bin/python -m tests.system.chaos --faults $(FAULTS) --seed $(SEED)

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/buf lint protos
	.venv/bin/python protos/generate.py --check
	node_modules/.bin/tsc --project sdk/typescript
	node sdk/typescript/join.mjs --check
	node_modules/.bin/tsc --project sdk/typescript/tsconfig.dist.json --outDir .tools/sdk
	diff -rq -x single .tools/sdk sdk/typescript/dist || { echo 'Run `make sdk`.'; exit 1; }
	node_modules/.bin/tsc --project sdk/examples

format: .venv/.synced
	.venv/bin/ruff check --fix-only --quiet .
	.venv/bin/ruff format --quiet .

protos: .venv/.synced
	.venv/bin/python protos/generate.py

# The build is committed, so that the package installs by path with no compiler.
sdk: node_modules/.synced
	node_modules/.bin/tsc --project sdk/typescript
	node sdk/typescript/join.mjs
	node_modules/.bin/tsc --project sdk/typescript/tsconfig.dist.json

contracts: setup
	.venv/bin/python services/market/contracts/forge.py build

# Once for each release: what every later version must stay compatible with.
snapshot: .venv/.synced
	.venv/bin/python -m tests.compatibility.snapshot

setup: .venv/.synced node_modules/.synced

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/.synced: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --quiet
	@touch $@

node_modules/.synced: package.json package-lock.json
	npm ci --silent
	@touch $@
