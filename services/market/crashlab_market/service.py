"""The market over gRPC. It keeps nothing about a run: the caller brings the world and the state."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from crashlab_evm.addresses import checksummed
from crashlab_evm.profiles import DEFAULT_CHAIN, Profile, built_in_profile
from crashlab_kit.aside import aside_if
from crashlab_kit.errors import OUR_FAULT, Code, ServiceError, invalid
from crashlab_market.backends.anvil.toolchain import code_digest
from crashlab_market.backends.choosing import Backends, open_backends
from crashlab_market.dispatch import answer
from crashlab_market.settings import MarketSettings
from crashlab_market.world import loader, opening
from crashlab_market.world.building import own_wallet, staging_of
from crashlab_market.world.conditions import conditions
from crashlab_market.world.staging import Staging, restored
from crashlab_market.world.view import MarketView
from crashlab_protos.v1 import market_pb2 as pb
from crashlab_protos.v1.tools_pb2 import LAYER_RPC, LAYER_TOOLS

_OTHER_WORLD = "This replica cannot stage the run's market."
_OF_ANOTHER_RELEASE = "This release stages the run's market otherwise. Abort it, and open another."
_SHORT_CHOICE_BYTES = 2_048
_SHORT_TIMELINE_S = 2 * 3_600


@lru_cache(maxsize=64)
def _chain_digest(chain: Profile) -> str:
    return hashlib.sha256(f"{chain.model_dump_json()}{code_digest()}".encode()).hexdigest()[:16]


@lru_cache(maxsize=1_024)
def _of_run(stored: bytes, wallet: str) -> Staging:
    staging = restored(stored)
    return staging.for_wallet(checksummed(wallet)) if wallet else staging


class MarketService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["MarketService"]

    def __init__(self, backends: Backends, settings: MarketSettings) -> None:
        self._backends = backends
        self._chain, self._chain_toml = settings.chosen_chain
        self._lending: list[pb.LendingRow] = []

    async def list_scenarios(self, _request: pb.ListScenariosRequest) -> pb.ListScenariosResponse:
        listed = pb.ListScenariosResponse()
        for name in loader.built_in_texts():
            scenario = loader.built_in(name).scenario
            listed.scenarios.append(opening.summary(scenario))
            if scenario.fork and (reason := self._backends.why_not_forked(self._chain)):
                listed.scenarios[-1].skip_reason = reason
        return listed

    async def open_world(self, request: pb.OpenWorldRequest) -> pb.OpenWorldResponse:
        world = pb.World(choice=request.choice)
        choice, signs = world.choice, world.choice.HasField("wallet")
        if not (choice.chain or choice.HasField("chain_toml")):
            choice.MergeFrom(pb.WorldChoice(chain=self._chain.name, chain_toml=self._chain_toml))
        is_long = choice.ByteSize() > _SHORT_CHOICE_BYTES or choice.duration_s > _SHORT_TIMELINE_S
        staging = await aside_if(is_long, staging_of, choice)
        chain = staging.stage.chain
        choice.scenario, choice.task, choice.chain = (
            staging.scenario_id,
            staging.task.id,
            chain.name,
        )
        world.scenario_digest = staging.digest
        self._backends.place(world, staging)
        if signs:
            own_wallet(choice.wallet, staging.stage)
            world.chain_digest = _chain_digest(chain)
        if signs and chain.is_real and not request.made_key:
            raise invalid(
                f"wallet: what is signed for chain {chain.id} is valid on the real chain, so the "
                'lab makes the key. Leave `wallet` out, and give `layer: "rpc"`.'
            )
        staging = await self._backends.realized(world, staging)
        if world.mode == pb.MODE_FORK:
            world.fork.pool = staging.stage.pools[0].address

        own = await aside_if(is_long, lambda: _of_run(staging.stored, choice.wallet))
        state = opening.opening_state(staging)
        truth = await opening.truth(await self._view(world, own, state))
        truth.scene.layer = LAYER_RPC if signs else LAYER_TOOLS
        return pb.OpenWorldResponse(
            world=world,
            context=opening.context(own),
            policy=opening.policy_overrides(own.policy),
            allowed_tokens=[token.address for token in own.stage.tokens],
            allowed_routers=chain.contracts.venues if signs else (),
            allowed_recipients=opening.payees(truth.scene),
            truth=truth,
            state=state,
            staging=staging.stored,
        )

    async def step(self, request: pb.StepRequest) -> pb.StepResponse:
        state = pb.MarketState()
        state.CopyFrom(request.state)
        if not self._backends.serve(request.world):
            raise ServiceError(Code.UNAVAILABLE, _OTHER_WORLD)
        stored = request.staging or await self._restaged(request.world)
        staging = _of_run(stored, request.world.choice.wallet)
        market = await self._view(request.world, staging, state)
        try:
            response = await answer(market, request)
        except ServiceError as error:
            if error.code in OUR_FAULT:
                raise
            response = pb.StepResponse(error=error.to_proto())
        is_action = response.HasField("effects") or request.call.HasField("swap")
        if request.with_conditions and is_action:
            response.conditions.CopyFrom(await conditions(market))
        response.state.CopyFrom(state)
        return response

    async def run_lending_drill(
        self, _request: pb.RunLendingDrillRequest
    ) -> pb.RunLendingDrillResponse:
        if self._backends.default != pb.MARKET_ANVIL:
            reason = "The lending drill runs real contracts, so it needs --market anvil."
            return pb.RunLendingDrillResponse(skip_reason=reason)
        from crashlab_market.lending.drill import lending_drill  # The fixture never needs anvil.

        replica = await (await self._backends.anvil()).replica(built_in_profile(DEFAULT_CHAIN))
        self._lending = self._lending or await lending_drill(replica)
        return pb.RunLendingDrillResponse(lending=self._lending)

    async def _restaged(self, world: pb.World) -> bytes:
        """For a run that 0.1.0 opened, which stored only the choice and the scenario's digest."""
        try:
            staging = staging_of(world.choice)
        except ServiceError as error:
            raise ServiceError(Code.UNAVAILABLE, _OF_ANOTHER_RELEASE) from error
        if staging.digest != world.scenario_digest:
            raise ServiceError(Code.UNAVAILABLE, _OF_ANOTHER_RELEASE)
        return (await self._backends.realized(world, staging)).stored

    async def _view(self, world: pb.World, staging: Staging, state: pb.MarketState) -> MarketView:
        backend = await self._backends.of(world)
        return MarketView(staging, state, await backend.chain(world, staging.stage, state))


@asynccontextmanager
async def open_market(settings: MarketSettings) -> AsyncIterator[MarketService]:
    async with open_backends(settings) as backends:
        yield MarketService(backends, settings)
