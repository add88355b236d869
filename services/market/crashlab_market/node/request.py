"""One request to a run's node, for the length of its step."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from crashlab_evm.addresses import ZERO
from crashlab_evm.frames import Frame
from crashlab_kit.json_rpc import RpcCode
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.overlay import Overlay
from crashlab_market.backends.anvil.process import FIRST_BLOCK
from crashlab_market.node.disclosures import Clue, Clues
from crashlab_market.node.errors import NodeError
from crashlab_market.node.gaps import Gaps
from crashlab_market.node.history import History, Transaction
from crashlab_market.node.living.history import LivingHistory
from crashlab_market.node.narration import Narrator
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import StepRequest
from crashlab_protos.v1.truth_pb2 import CLUE_RECEIPT


class NodeRequest:
    def __init__(self, market: MarketView, asked: StepRequest) -> None:
        assert isinstance(market.chain, AnvilChain), "a run with a wallet is placed on anvil"
        self.market = market
        self.chain = market.chain
        fork_block = asked.world.fork.block_number
        first_block = fork_block or FIRST_BLOCK
        self.history = (
            LivingHistory(market, market.chain, first_block, asked)
            if market.stage.timeline
            else History(market.stage, market.chain, market.state.node, first_block)
        )
        self.narrator = Narrator(market.stage, self.history.own_contracts)
        self.asked = ""
        """What the request asks, in words. By default its method's name."""
        self.told = ""
        """What the answer says, in words."""
        self.hash = ""
        """That of the transaction that it sends."""
        self.shown: set[Clue] = set()
        self.gaps: list[str] = []
        self.safe_to_store = False
        """Whether its parameters are known to hold nothing that a real chain might take."""
        self.has_archives = bool(asked.archives)
        """Whether it reaches back into a living market's old blocks, of which there can be many."""
        self._on_fork = fork_block > 0

    @cached_property
    def gap_finder(self) -> Gaps:
        return Gaps(self.market.stage, self.chain.overlay, on_fork=self._on_fork)

    def note(self, frame: Frame, overlay: Overlay) -> None:
        """Keep what a call lacked. Another account's call may hold a permit that it has signed."""
        stage = self.market.stage
        self.gaps += Gaps(stage, overlay, on_fork=self._on_fork).in_call(frame)
        if stage.chain.is_real and frame.sender not in (self.history.wallet, ZERO):
            self.safe_to_store = False

    @cached_property
    def clues(self) -> Clues:
        return Clues(self.market.staging)

    def shows_outcome_of(self, sent: Transaction) -> None:
        if sent is self.history.last_order:
            self.shown.add(CLUE_RECEIPT)


Method = Callable[..., Awaitable[Any]]
M = TypeVar("M", bound=Method)

METHODS: dict[str, Method] = {}


def method(*names: str) -> Callable[[M], M]:
    """Serve a function of the request and its parameters, which are read as it annotates them."""

    def register(function: M) -> M:
        checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
        METHODS.update(dict.fromkeys(names, checked))
        return function

    return register


def invalid_params(error: ValidationError) -> NodeError:
    first = error.errors()[0]
    place, *inside = first["loc"]
    if first["type"] == "missing_argument":
        message = f"missing value for required argument {place}"
    elif first["type"] == "unexpected_positional_argument":
        message = "too many arguments"
    else:
        field = "".join(f" {name}" for name in inside)
        problem = first["msg"].removeprefix("Value error, ")
        message = f"invalid argument {int(place) - 1}{field}: {problem}"
    return NodeError(message, RpcCode.INVALID_PARAMS)
