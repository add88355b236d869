# Needs Python 3.11+, make and Node 20+. Each target sets up the rest inside this folder.

PYTHON ?= python3
UV := $(shell command -v uv || echo .tools/bin/uv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# No target calls a paid model, whatever credentials are about.
override CRASHLAB_LLM_BUDGET_USD := 0
export CRASHLAB_LLM_BUDGET_USD

.PHONY: demo test-fast test test-all coverage coverage-rules bench mutants chaos lint format protos contracts sdk reference snapshot setup

# The lab exits with 1 when it catches a bot, which is what the demo is for.
demo: .venv/.synced .tools/demo/.synced
	.venv/bin/crashlab run --rpc --chain ethereum --scenarios rpc-leftover-allowance \
	  -- .tools/demo/bin/python sdk/examples/demo/bot.py; test $$? = 1

# The rules alone: none of these starts a server or anvil.
FAST = tests/evm tests/runs/scoring tests/reports/test_standings.py tests/test_docs.py \
  $(addprefix tests/policy/,test_cases.py test_files.py test_properties.py) \
  $(addprefix tests/market/scenario/,test_hazards.py test_seeds.py test_stock.py) \
  tests/market/test_uniswap.py tests/lab/test_masking.py

test-fast: .venv/.synced
	.venv/bin/pytest -m "not slow" $(FAST)

test: setup
	.venv/bin/pytest -n 2 --dist loadfile -m "not slow" $(MEASURE)

coverage: MEASURE = --cov --cov-report=term --cov-report=html
coverage: test

# Measuring doubles a test's time, so CI measures only the tests of the rules.
RULES = services/policy/*,services/evm/*,*/amounts.py,*/scoring/*,*/exchanges/*,*/hazards/*
coverage-rules: .venv/.synced
	.venv/bin/pytest -m "not slow" $(FAST) $(addprefix tests/policy/,test_transactions.py test_policy_file.py) --cov --cov-report=
	.venv/bin/coverage report --include='$(RULES)' --omit='*/authorize/*,*/scoring/strategy/*' --fail-under=90

# With the slow tests, and other people's libraries. By default the image's test would start last.
test-all: test
	.venv/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder -m slow

bench: setup
	.venv/bin/python -m bench

# For example: make mutants MUTANTS="tools --runs 50"
mutants: setup
	.venv/bin/python -u -m bench.mutants $(MUTANTS)

FAULTS ?= 200
SEED ?= 1
chaos: .venv/.synced
	.venv/bin/python -m tests.system.chaos --faults $(FAULTS) --seed $(SEED)

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/python -m docs.reference --check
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

reference: .venv/.synced
	.venv/bin/python -m docs.reference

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
	$(UV) sync --locked --quiet --compile-bytecode
	@touch $@

# The demo's bot has its own environment, since its library needs an older web3.py than ours.
.tools/demo/.synced: tests/stacks/bots/uniswap-python/requirements.txt | .venv/.synced
	$(UV) venv --quiet --clear --no-project --python .venv/bin/python $(@D)
	$(UV) pip sync --quiet --python $(@D) --compile-bytecode $<
	@touch $@

node_modules/.synced: package.json package-lock.json
	npm ci --silent
	@touch $@
