from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import pytest

from tests.sdk.guard.staged_chain import staged_chain
from tests.sdk.guard.typescript import BothGuards, typescript_process


@pytest.fixture(scope="session")
def started_chain():
    """Starts each scenario's chain once. A scenario file is looked for in this folder."""
    with ExitStack() as running:

        @cache
        def start(name):
            scenario = Path(__file__).with_name(name) if name.endswith(".toml") else name
            return running.enter_context(staged_chain(scenario))

        yield start


@pytest.fixture
def chain_of(started_chain):
    """Gives a scenario's chain, and undoes whatever the test does to it."""
    with ExitStack() as undoing:
        yield lambda name: undoing.enter_context(started_chain(name).undone_after())


@pytest.fixture
def chain(chain_of):
    """An ordinary Tuesday."""
    return chain_of("baseline")


@pytest.fixture(scope="session")
def typescript():
    with typescript_process() as process:
        yield process


@pytest.fixture
def guard_at(typescript):
    return partial(BothGuards, typescript)


@pytest.fixture
def guard(chain, guard_at):
    return guard_at(chain.url, registry=chain.facts["registry"], wallet=chain.wallet)
