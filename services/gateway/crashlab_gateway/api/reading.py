"""Reading a request: its credential, and a body within the limits."""

import json
from collections.abc import Container
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from starlette.requests import HTTPConnection, Request

from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.limits.rates import LONG_BODIES
from crashlab_kit.aside import aside_if
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import clipped
from crashlab_protos.v1.runs_pb2 import RunAccess

MAX_BODY_BYTES = 64 * 1024
MAX_NEW_RUN_BYTES = 2**20
"""Room for a scenario, a chain's profile and a file of prices, each at its limit and escaped."""
MAX_DEPTH = 32

Model = TypeVar("Model", bound=BaseModel)

_PIECE_BYTES = 8 * 1024
_TOO_DEEP = f"The body is nested more than {MAX_DEPTH} levels deep."


def bearer(request: HTTPConnection) -> str:
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def token_in_url_or_bearer(request: HTTPConnection) -> str:
    """For clients that are given only a URL."""
    return request.query_params.get("token") or bearer(request)


def run_access(request: Request) -> RunAccess:
    return RunAccess(run_id=request.path_params["runId"], credential=bearer(request))


async def read_bytes(request: Request, max_bytes: int = MAX_BODY_BYTES) -> bytes:
    """Stops as soon as the limit is passed, or is announced to be."""
    body, announced = bytearray(), int(request.headers.get("content-length", 0))
    chunks = request.stream()
    while max(announced, len(body)) <= max_bytes:
        chunk = await anext(chunks, None)
        if chunk is None:
            return bytes(body)
        body += chunk
    raise ServiceError(Code.PAYLOAD_TOO_LARGE, f"The body is over {max_bytes // 1024:,} KB.")


def _integer(digits: str) -> int:
    """Python will not read thousands of digits, and the first few hundred are past every limit."""
    return int(digits[:500])


def _constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _tidied(value: Any, nullable: Container[str], depth: int = 1) -> Any:
    """Without nulls, and without the half of an emoji that cutting a JavaScript string leaves."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if not isinstance(value, dict | list):
        return value
    if depth > MAX_DEPTH:
        raise invalid(_TOO_DEEP)
    if isinstance(value, list):
        return [_tidied(item, nullable, depth + 1) for item in value]
    return {
        _tidied(name, nullable): _tidied(item, nullable, depth + 1)
        for name, item in value.items()
        if item is not None or name in nullable
    }


def _parsed(body: bytes, nullable: Container[str] = ()) -> Any:
    """JSON in which null means absent, but in the fields named. No body is None."""
    try:
        text = body.decode("utf-8-sig").strip() or "null"
        return _tidied(json.loads(text, parse_int=_integer, parse_constant=_constant), nullable)
    except RecursionError as error:
        raise invalid(_TOO_DEEP) from error
    except ValueError as error:
        raise invalid(f"The body is not valid JSON in UTF-8: {error}.") from error


async def parsed_aside(client: HTTPConnection, body: bytes, nullable: Container[str] = ()) -> Any:
    """A long body counts against its sender's address, so this can raise RateLimited."""
    if pieces := len(body) // _PIECE_BYTES:
        await gateway_of(client).rates.spend(LONG_BODIES, client, pieces)
    return await aside_if(pieces > 0, _parsed, body, nullable)


def _problem(error: ErrorDetails) -> str:
    field = clipped(".".join(map(str, error["loc"])), 80) or "The body"
    if error["type"] == "model_type":
        return f"{field} must be a JSON object."
    if error["type"] == "missing":
        return f"{field} is required."
    return f"{field}: {error['msg'].removeprefix('Value error, ')}."


async def read_body(request: Request, model: type[Model], max_bytes: int = MAX_BODY_BYTES) -> Model:
    fields = await parsed_aside(request, await read_bytes(request, max_bytes))
    try:
        return model.model_validate({} if fields is None else fields)
    except ValidationError as error:
        raise invalid(" ".join(map(_problem, error.errors()[:5]))) from error
