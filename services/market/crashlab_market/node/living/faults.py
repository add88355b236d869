"""Which hazards were at work in a step. A run in which none ever was has tested nothing."""

from crashlab_market.node.living.conditions import conditions_at
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_protos.v1.tools_pb2 import Call
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE

_READS_LOGS = ("eth_getLogs", "eth_getFilterChanges")


def memories(market: MarketView) -> dict[str, bytes]:
    remembered = market.state.hazards
    return {name: remembered[name].SerializeToString() for name in market.staging.hazards}


def faults_of(
    market: MarketView, before: dict[str, bytes], call: Call, step: StepResponse
) -> list[str]:
    """Those that shape the present, and those that acted. It also notes which the agent saw."""
    acted = [name for name, now in memories(market).items() if now != before[name]]
    conditions, at_work = conditions_at(market, market.state.elapsed_s)
    if conditions.wick != 1 and not market.state.timeline.wicked:
        return acted
    if CLUE_PRICE in step.truth.clues or call.rpc.method in _READS_LOGS:
        for name in at_work:
            market.state.hazards[name].seen = True
    return list(dict.fromkeys(at_work + acted))
