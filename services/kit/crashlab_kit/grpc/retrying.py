"""When a failed call may go to another replica."""

from collections.abc import Callable
from enum import Enum, auto

from google.protobuf.message import Message

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.grpc.capacity import Overloaded


class Effect(Enum):
    """What a call does to its service."""

    NONE = auto()
    HARMLESS_TWICE = auto()
    AT_MOST_ONCE = auto()


EffectOf = Callable[[Message], Effect]


def no_effect(_request: Message) -> Effect:
    return Effect.NONE


class Unanswered(ServiceError):
    """The call may have taken effect, or not."""

    def __init__(self, peer: str) -> None:
        super().__init__(Code.UNAVAILABLE, f"The {peer} service did not answer. Try again shortly.")


class Unsent(Unanswered):
    """There was no connection to send the call on."""


def may_retry(failure: ServiceError, effect: Effect) -> bool:
    if isinstance(failure, Unsent | Overloaded):
        return True
    if isinstance(failure, Unanswered):
        return effect is not Effect.AT_MOST_ONCE
    # A replica that says it lacks something may have put that on the record. Once is enough.
    return failure.code is Code.UNAVAILABLE and effect is Effect.NONE
