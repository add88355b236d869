"""One request to a run's node, for the length of its step."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from crashlab_kit.json_rpc import RpcCode
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.process import FIRST_BLOCK
from crashlab_market.node.clues import Clue, Clues
from crashlab_market.node.errors import NodeError
from crashlab_market.node.history import History, Transaction
from crashlab_market.node.words import Words
from crashlab_market.world.view import Venue
from crashlab_protos.v1.truth_pb2 import CLUE_RECEIPT


class Request:
    def __init__(self, venue: Venue, fork_block: int) -> None:
        assert isinstance(venue.chain, AnvilChain), "a run with a wallet is placed on anvil"
        self.venue = venue
        self.chain = venue.chain
        first_block = fork_block or FIRST_BLOCK
        self.history = History(venue.stage, venue.chain, venue.state.node, first_block)
        self.words = Words(venue.stage, self.history.own_contracts)
        self.asked = ""
        """What the request asks, in words. By default its method's name."""
        self.told = ""
        """What the answer says, in words."""
        self.hash = ""
        """That of the transaction that it sends."""
        self.shown: set[Clue] = set()

    @cached_property
    def clues(self) -> Clues:
        return Clues(self.venue.staging)

    def shows_outcome_of(self, sent: Transaction) -> None:
        if sent is self.history.last_swap:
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
