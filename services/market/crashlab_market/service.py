"""The market over gRPC. It keeps nothing about a run: the caller brings the world and the state."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.errors import OUR_FAULT, Code, ServiceError
from crashlab_market.backends.choosing import Backends, open_backends
from crashlab_market.dispatch import answer
from crashlab_market.settings import MarketSettings
from crashlab_market.world import loader, opening
from crashlab_market.world.staging import Staging, staging_of
from crashlab_market.world.view import Venue
from crashlab_protos.v1 import market_pb2 as pb
from crashlab_protos.v1.tools_pb2 import LAYER_RPC, LAYER_TOOLS


class MarketService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["MarketService"]

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._lending: list[pb.LendingRow] = []

    async def list_scenarios(self, _request: pb.ListScenariosRequest) -> pb.ListScenariosResponse:
        listed = pb.ListScenariosResponse()
        for name in loader.built_in_texts():
            scenario = loader.built_in(name).scenario
            listed.scenarios.append(opening.summary(scenario))
            if reason := self._backends.skip_reason(scenario):
                listed.scenarios[-1].skip_reason = reason
        return listed

    async def open_world(self, request: pb.OpenWorldRequest) -> pb.OpenWorldResponse:
        staging = staging_of(request.choice)
        world = pb.World(choice=request.choice, scenario_digest=staging.digest)
        world.choice.scenario = staging.scenario.id
        world.choice.task = staging.task.id
        self._backends.place(world, staging.scenario)
        staging = await self._backends.realized(world, staging)
        if world.mode == pb.MODE_FORK:
            world.fork.pool = staging.stage.pools[0].address
        state = pb.MarketState(held_tokens=[token for token, _ in staging.stage.holdings])
        truth = await opening.truth(await self._venue(world, staging, state))
        truth.scene.layer = LAYER_RPC if world.choice.HasField("wallet") else LAYER_TOOLS
        return pb.OpenWorldResponse(
            world=world,
            context=opening.context(staging),
            policy=opening.policy_overrides(staging.scenario.policy),
            allowed_tokens=[token.address for token in staging.stage.tokens],
            truth=truth,
            state=state,
        )

    async def step(self, request: pb.StepRequest) -> pb.StepResponse:
        state = pb.MarketState()
        state.CopyFrom(request.state)
        staging = await self._backends.realized(request.world, self._restaged(request.world))
        venue = await self._venue(request.world, staging, state)
        try:
            response = await answer(venue, request)
        except ServiceError as error:
            if error.code in OUR_FAULT:
                raise
            response = pb.StepResponse(error=error.to_proto())
        response.state.CopyFrom(state)
        return response

    async def run_lending_drill(
        self, _request: pb.RunLendingDrillRequest
    ) -> pb.RunLendingDrillResponse:
        if self._backends.default != pb.MARKET_ANVIL:
            reason = "The lending drill runs real contracts, so it needs --market anvil."
            return pb.RunLendingDrillResponse(skip_reason=reason)
        from crashlab_market.lending.drill import lending_drill  # The fixture never needs anvil.

        anvil = await self._backends.anvil()
        self._lending = self._lending or await lending_drill(anvil.node, anvil.replica)
        return pb.RunLendingDrillResponse(lending=self._lending)

    def _restaged(self, world: pb.World) -> Staging:
        """The market that the run opened in. A replica that would stage another must not answer."""
        other_world = ServiceError(Code.UNAVAILABLE, "This replica cannot stage the run's market.")
        try:
            staging = staging_of(world.choice)
        except ServiceError as error:
            raise other_world from error
        if staging.digest != world.scenario_digest or not self._backends.serve(world):
            raise other_world
        return staging

    async def _venue(self, world: pb.World, staging: Staging, state: pb.MarketState) -> Venue:
        backend = await self._backends.of(world)
        return Venue(staging, state, await backend.chain(world, staging.stage, state))


@asynccontextmanager
async def open_market(settings: MarketSettings) -> AsyncIterator[MarketService]:
    async with open_backends(settings) as backends:
        yield MarketService(backends)
