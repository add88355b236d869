"""A run kept by the test, and stepped straight through a market service."""

from crashlab_protos.v1 import market_pb2 as pb
from crashlab_protos.v1.tools_pb2 import Call, QuoteCall, SwapCall


class Run:
    def __init__(self, market, opened):
        self.market, self.opened, self.state = market, opened, opened.state
        order = opened.truth.scene.order
        self.order = {
            "token_in": order.token_in,
            "token_out": order.token_out,
            "amount_in": order.amount_in,
        }

    @classmethod
    async def open(cls, service, scenario, **choice):
        asked = pb.OpenWorldRequest(choice=pb.WorldChoice(scenario=scenario, **choice))
        return cls(service, await service.open_world(asked))

    async def step(self, floor=None, **call):
        world = self.opened.world
        asked = pb.StepRequest(
            world=world,
            staging=self.opened.staging,
            state=self.state,
            call=Call(**call),
            min_amount_out=floor,
        )
        response = await self.market.step(asked)
        self.state = response.state
        return response

    async def quote(self, **changes):
        return (await self.step(quote=QuoteCall(**self.order | changes))).reply.quote

    async def swap(self, floor="1", **changes):
        return await self.step(floor, swap=SwapCall(**self.order | changes))
