import pytest
from web3 import HTTPProvider, Web3

from crashlab.guard import create_guard
from tests.sdk.guard.staged_chain import staged_chain


@pytest.fixture(scope="session")
def baseline_chain():
    with staged_chain("baseline") as chain:
        yield chain


@pytest.fixture
def chain(baseline_chain):
    """An ordinary Tuesday. Whatever a test does to it is undone."""
    snapshot = baseline_chain.rpc("evm_snapshot")
    yield baseline_chain
    assert baseline_chain.rpc("evm_revert", snapshot)


@pytest.fixture
def guard_at():
    def make(url, **options):
        return create_guard(Web3(HTTPProvider(url, exception_retry_configuration=None)), **options)

    return make


@pytest.fixture
def guard(chain, guard_at):
    return guard_at(chain.url, registry=chain.facts["registry"], wallet=chain.wallet)
