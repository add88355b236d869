"""What the stand-ins share: serving an endpoint, reading its fields and wording its errors."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError
from pydantic.alias_generators import to_camel

from crashlab_kit.text import clipped, quoted
from crashlab_market.node.errors import NodeError
from crashlab_market.node.params import Json
from crashlab_market.node.request import METHODS, NodeRequest

_AMOUNT_LIMIT = 2**160
"""What Permit2 can move."""


def _amount(value: object) -> int:
    digits = str(value) if type(value) in (str, int) else ""
    if not (re.fullmatch("[0-9]{1,49}", digits) and 0 < int(digits) < _AMOUNT_LIMIT):
        raise ValueError("must be a whole number of base units, above 0 and below 2^160")
    return int(digits)


Amount = Annotated[int, PlainValidator(_amount)]


class Fields(BaseModel):
    """Of a query or a body. Like the real APIs, it reads a number from text."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, allow_inf_nan=False)


class Refused(Exception):
    def __init__(
        self, message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST, *, gap: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.gap = gap
        """What the real API has and its stand-in lacks, where that is the cause."""


class NoRoute(Refused):
    def __init__(self) -> None:
        super().__init__("No quotes available", HTTPStatus.NOT_FOUND)


def lacking(what: str) -> Refused:
    gap = f"The lab's quote APIs lack {what}."
    return Refused(gap, gap=gap)


def _invalid(error: ValidationError) -> Refused:
    first = error.errors()[0]
    field = clipped(".".join(map(str, first["loc"])), 80) or "body"
    return Refused(f"{field}: {first['msg'].removeprefix('Value error, ')}")


def _holds_anothers_permit(request: NodeRequest, asked: Any) -> bool:
    """One that is signed by another key than the run's may be valid on a real chain."""
    is_signed = isinstance(asked, dict) and "signature" in asked
    return is_signed and request.history.wallet not in json.dumps(asked).lower()


def no_such_endpoint(name: str) -> NodeError:
    gap = f"The lab's quote APIs lack {quoted(name)}."
    return NodeError(gap, HTTPStatus.NOT_FOUND, json.dumps({"message": gap}), gap=gap)


F = TypeVar("F", bound=Fields)
Endpoint = Callable[[NodeRequest, F], Awaitable[Json]]


@dataclass(frozen=True)
class Api:
    folder: str
    """Where it is under a run's /apis."""
    name: str
    error_body: Callable[[Refused], Json]

    def serves(self, verb: str, path: str, fields: type[F]) -> Callable[[Endpoint[F]], Endpoint[F]]:
        def register(endpoint: Endpoint[F]) -> Endpoint[F]:
            async def answer(request: NodeRequest, asked: Any = None, *_: Any) -> Json:
                request.asked = f"{self.name} {path}"
                request.safe_to_store = not _holds_anothers_permit(request, asked)
                try:
                    return await endpoint(request, fields.model_validate(asked or {}))
                except ValidationError as error:
                    # They may be anything, such as a key where an address belongs.
                    request.safe_to_store &= not request.market.stage.chain.is_real
                    raise self._error(_invalid(error)) from None
                except Refused as refused:
                    raise self._error(refused) from None

            METHODS[f"{verb} /{self.folder}{path}"] = answer
            return endpoint

        return register

    def _error(self, refused: Refused) -> NodeError:
        """Its code is the reply's status, and its data the reply's body."""
        body = json.dumps(self.error_body(refused))
        return NodeError(str(refused), refused.status, body, gap=refused.gap)
