import pytest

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
