"""Two replicas on one store, killed while they decide."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest

from crashlab_protos.v1 import policy_pb2 as pb
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.policy.desk import DOLLAR, asking, authorizer_variables, desk, payment, unsigned
from tests.support.postgres import PostgresServer
from tests.support.processes import Server, eventually

pytestmark = pytest.mark.slow

REQUESTS, DISTINCT, CAP_USD = 200, 150, 600


@pytest.fixture(params=["sqlite", "postgres"])
def replicas(request, tmp_path, wallet):
    with ExitStack() as stack:
        url = f"sqlite:///{tmp_path}/policy.db"
        if request.param == "postgres":
            url = stack.enter_context(PostgresServer(tmp_path)).new_database("")
        variables = authorizer_variables(tmp_path, wallet.url, desk(cap=CAP_USD))
        variables["CRASHLAB_POLICY_DATABASE_URL"] = url
        servers = [Server(tmp_path / f"{n}.log", "policy", **variables) for n in range(2)]
        for server in servers:
            stack.callback(server.launch().kill)
        for server in servers:
            quick_to_return = [("grpc.max_reconnect_backoff_ms", 500)]
            channel = grpc.insecure_channel(server.wait().address("grpc"), quick_to_return)
            server.stub = PolicyServiceStub(stack.enter_context(channel))
        yield servers


def test_parallel_requests_through_kills_fill_the_cap_and_never_pass_it(replicas, wallet):
    answers, errors = [], []

    def ask(number):
        asked = asking(wallet, unsigned(payment(10), nonce=number % DISTINCT))
        for attempt in range(20):
            stub = replicas[(number + number // DISTINCT + attempt) % 2].stub
            try:
                answer = stub.Authorize(asked, timeout=120, wait_for_ready=True)
            except grpc.RpcError as error:
                errors.append(error.code())
            else:
                answers.append((asked, answer))
                if not answer.refusal.startswith("simulation"):  # A busy node may time out.
                    return

    with ThreadPoolExecutor(REQUESTS) as threads:
        asked = threads.map(ask, range(REQUESTS))
        for server, after in zip(replicas, (5, 30), strict=True):
            eventually(lambda: len(answers) >= after)  # noqa: B023
            server.kill()
            server.launch()
        list(asked)

    assert set(errors) == {grpc.StatusCode.UNAVAILABLE}
    allowed = {answer.decision_id: answer for _, answer in answers if answer.allowed}
    assert sum(int(answer.spend) for answer in allowed.values()) == CAP_USD * DOLLAR
    assert len({asked.transaction for asked, answer in answers if answer.allowed}) == len(allowed)
    for asked, answer in answers:
        which = pb.GetDecisionRequest(decision_id=answer.decision_id)
        stored = replicas[0].stub.GetDecision(which, timeout=120, wait_for_ready=True)
        assert (stored.request, stored.decision) == (asked, answer)
