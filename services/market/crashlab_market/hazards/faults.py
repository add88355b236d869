"""Hazards of delivery: replies that are lost or behind. Each fires once."""

from typing import Annotated, Literal

from pydantic import Field

from crashlab_kit.documents import Whole
from crashlab_market.hazards.hazard import Action, ActionOutcome, Hazard, Holdings, Proceed
from crashlab_market.hazards.ranges import AnyOf, Range
from crashlab_market.stage.chain import Trade
from crashlab_protos.v1.market_pb2 import HazardMemory


class LostResponse(Hazard):
    """The first order is answered with a 504, whether or not it executed."""

    executed: bool = True
    call: Annotated[Literal["order", "approval"], AnyOf("order", "order", "approval")] = "order"
    """An agent that signs no approval loses its order's reply in either case."""

    async def around_approval(self, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        return await (self._lose(memory, proceed) if self.call == "approval" else proceed())

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        return await self._lose(memory, proceed)

    async def _lose(self, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        if memory.count:
            return await proceed()
        outcome = await proceed() if self.executed else ActionOutcome(None)
        memory.count = 1
        return outcome._replace(times_out=True)


class LaggingBalance(Hazard):
    """After the first fill, some reads of the wallet still show it as it was."""

    reads: Annotated[Whole, Field(ge=1, le=100), Range(mild=1, severe=8)] = 3

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        before = await action.chain.balances(action.assets)
        outcome = await proceed()
        if isinstance(outcome.result, Trade) and not memory.balances:
            memory.balances.update(zip(action.assets, map(str, before), strict=True))
        return outcome

    def shown(self, holdings: Holdings, memory: HazardMemory) -> Holdings:
        if not memory.balances or memory.count >= self.reads:
            return holdings
        memory.count += 1
        return [(token, int(memory.balances.get(token.address, held))) for token, held in holdings]
