"""The policy service over gRPC, asked the question of a real swap, with every decision logged."""

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

from bench.empty import empty_service
from bench.load import Call, rate
from bench.loop import event_loop
from bench.measuring import AtLeast, Line, alternate
from bench.recording import record_swap_run
from crashlab_protos.v1.policy_pb2 import CheckSwapRequest, CheckSwapsRequest
from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceStub
from tests.support.processes import Server

if TYPE_CHECKING:
    from crashlab_protos.v1.policy_pb2_grpc import PolicyServiceAsyncStub

CALLERS = 16
BATCH = 250
ROUNDS, ROUND_S = 31, 0.4


@asynccontextmanager
async def _policy_at(address: str) -> AsyncIterator["PolicyServiceAsyncStub"]:
    async with grpc.aio.insecure_channel(address) as channel:
        yield PolicyServiceStub(channel)


def _varied(question: CheckSwapRequest) -> Iterator[CheckSwapRequest]:
    for amount in map(str, range(10**8, 10**8 + BATCH)):
        item = CheckSwapRequest(request=question.request, facts=question.facts)
        item.request.quote_id = item.facts.quote.quote_id = f"q_{amount}"
        item.request.amount_in = item.facts.quote.amount_in = item.facts.spend = amount
        yield item


def measure(folder: Path) -> Iterator[Line]:
    with ExitStack() as stack:
        loop = stack.enter_context(event_loop())
        recorded = loop.run(record_swap_run())
        [question] = [r.request for each in recorded for r in each.rpcs if r.service == "policy"]
        assert isinstance(question, CheckSwapRequest)
        batch = CheckSwapsRequest(policy=question.policy, items=_varied(question))

        server = Server(folder / "policy.log", "policy")
        stack.callback(server.stop)
        ours = loop.enter(_policy_at(server.start().address("grpc")))
        baseline = stack.enter_context(empty_service("policy", recorded, folder))
        empty = loop.enter(_policy_at(baseline.address))

        def calls_a_second(call: Call) -> float:
            return loop.run(rate(call, callers=CALLERS, for_s=ROUND_S))

        single = partial(calls_a_second, lambda: ours.CheckSwap(question))
        nothing = partial(calls_a_second, lambda: empty.CheckSwap(question))
        yield Line(
            "Policy over gRPC, single calls",
            "an empty grpc.aio handler",
            alternate(single, nothing, rounds=ROUNDS),
            "calls/s",
            AtLeast(0.62),
        )

        def batched() -> float:
            return BATCH * calls_a_second(lambda: ours.CheckSwaps(batch))

        yield Line(
            f"Policy over gRPC, batches of {BATCH}",
            "our single calls",
            alternate(batched, single, rounds=ROUNDS),
            "decisions/s",
            AtLeast(8.8),
        )
