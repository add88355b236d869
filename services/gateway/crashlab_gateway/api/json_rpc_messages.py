"""JSON-RPC's requests, batches and notifications, whether they come by POST or on a socket."""

import asyncio
from typing import Any, NamedTuple

from starlette.requests import HTTPConnection

from crashlab_gateway.api.reading import parsed_aside, token_in_url_or_bearer
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.node.client import NodeError, RunNode
from crashlab_gateway.node.sending import send, send_and_wait
from crashlab_kit.errors import Code, RateLimited, ServiceError
from crashlab_kit.json_rpc import SEND_METHOD, SYNC_SEND_METHOD, RpcCode
from crashlab_protos.json_form import Json
from crashlab_protos.v1.runs_pb2 import RunAccess

MAX_BATCH = 100
MAX_MESSAGE_BYTES = 2**20
"""The size at which ethers starts another batch."""

_RPC_CODES = {
    Code.RATE_LIMITED: RpcCode.RATE_LIMITED,
    Code.INTERNAL: RpcCode.INTERNAL,
    Code.UNAVAILABLE: RpcCode.INTERNAL,
}
_ETHERS_CACHE_S = 0.26
"""Ethers reuses any answer for 250 ms. A real network is slower; here it would reuse a nonce."""


class Answer(NamedTuple):
    body: Json | list[Json] | None
    """None for notifications, which get no reply."""
    failure: ServiceError | None = None
    """Set when the node gave no answer, which HTTP then says too."""


def _error(request_id: object, error: NodeError) -> Json:
    data = {} if error.data is None else {"data": error.data}
    fields = {"code": error.code, "message": error.message, **data}
    return {"jsonrpc": "2.0", "id": request_id, "error": fields}


def _invalid(message: str) -> Answer:
    return Answer(_error(None, NodeError(RpcCode.INVALID_REQUEST, message)))


def unread(failure: ServiceError) -> Answer:
    """For a message in which no request could be made out."""
    code = RpcCode.INVALID_REQUEST if failure.code is Code.PAYLOAD_TOO_LARGE else RpcCode.PARSE
    return Answer(_error(None, NodeError(code, failure.message)), failure)


def unanswered(request_id: object, failure: ServiceError) -> Json:
    code = _RPC_CODES.get(failure.code, RpcCode.SERVER)
    return _error(request_id, NodeError(code, failure.message))


def access_of(connection: HTTPConnection) -> RunAccess:
    run_id = connection.path_params["runId"]
    return RunAccess(run_id=run_id, credential=token_in_url_or_bearer(connection))


class Message:
    """One body or frame, from its bytes to its answer."""

    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection
        self._gateway = gateway_of(connection)
        self._node = RunNode(self._gateway.call_tool, access_of(connection))
        self._has_sent = False

    async def answer(self, body: bytes) -> Answer:
        try:
            with self._gateway.missed_calls.noting_limits(self._node.access):
                asked = await parsed_aside(self._connection, body, nullable={"id"})
        except RateLimited as refusal:
            return Answer(unanswered(None, refusal), refusal)
        except ServiceError as failure:
            return unread(failure)
        answer = await (self._batch(asked) if isinstance(asked, list) else self._one(asked))
        # Of the common libraries, ethers alone does not name itself.
        if self._has_sent and "user-agent" not in self._connection.headers:
            await asyncio.sleep(_ETHERS_CACHE_S)
        return answer

    async def result(self, method: str, params: object) -> Any:
        if method == "eth_subscribe":
            message = "notifications not supported. Open a WebSocket at this URL"
            raise NodeError(RpcCode.NO_SUCH_METHOD, message)
        self._has_sent |= method in (SEND_METHOD, SYNC_SEND_METHOD)
        if method == SEND_METHOD:
            return await send(self._node, params)
        if method == SYNC_SEND_METHOD:
            return await send_and_wait(self._node, params, self._gateway.stopping)
        return await self._node.ask(method, params)

    def refuses_batch(self, failure: ServiceError) -> bool:
        """Whether this failure of a batch's first request is the answer to the whole batch."""
        return False

    async def _one(self, item: Any) -> Answer:
        if not (isinstance(item, dict) and isinstance(item.get("method"), str)):
            return _invalid('A request is an object with a "method".')
        request_id = item.get("id")
        if not isinstance(request_id, str | int | None):
            return _invalid('A request\'s "id" is a string or an integer.')
        failure = None
        try:
            async with self._gateway.counting_call(self._connection, self._node.access):
                result = await self.result(item["method"], item.get("params", []))
            body = {"jsonrpc": "2.0", "id": request_id, "result": result}
        except NodeError as error:
            body = _error(request_id, error)
        except ServiceError as error:
            body, failure = unanswered(request_id, error), error
        return Answer(body if "id" in item else None, failure)

    async def _batch(self, items: list[Any]) -> Answer:
        if not 0 < len(items) <= MAX_BATCH:
            return _invalid(f"A batch holds 1 to {MAX_BATCH} requests.")
        bodies: list[Any] = []
        for item in items:  # In order, since one transaction may need the one before.
            answer = await self._one(item)
            if answer.failure and not bodies and self.refuses_batch(answer.failure):
                return answer
            bodies.append(answer.body)
        return Answer([body for body in bodies if body] or None)
