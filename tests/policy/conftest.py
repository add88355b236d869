import grpc
import pytest

from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.desk import plain_chain
from tests.support.processes import Server


@pytest.fixture(scope="session")
def policy_server(tmp_path_factory):
    """The policy service, with nothing else running."""
    server = Server(tmp_path_factory.mktemp("policy") / "policy.log", "policy")
    yield server.start()
    assert server.stop() == 0


@pytest.fixture
def channel(policy_server):
    with grpc.insecure_channel(policy_server.address("grpc")) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return PolicyServiceStub(channel)


@pytest.fixture(scope="session")
def staged_chain():
    with plain_chain() as wallet:
        yield wallet


@pytest.fixture
def wallet(staged_chain):
    """With $1,000 on a chain that no other test has changed."""
    snapshot = staged_chain.ask("evm_snapshot")
    yield staged_chain
    staged_chain.ask("evm_revert", snapshot)
