"""Asking a run's node. Each request is one call to runs, which records it."""

import json
from dataclasses import dataclass
from typing import Any

from crashlab_gateway.api.values import kept, redacted
from crashlab_gateway.missed_calls import CallTool
from crashlab_kit.json_rpc import SEND_METHOD
from crashlab_protos.v1.rpc_pb2 import RpcCall
from crashlab_protos.v1.runs_pb2 import CallToolRequest, RunAccess
from crashlab_protos.v1.tools_pb2 import Call


class NodeError(Exception):
    """An answer that is a JSON-RPC error. When there is no answer, ServiceError is raised."""

    def __init__(self, code: int, message: str, data: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data


@dataclass(frozen=True)
class RunNode:
    call_tool: CallTool
    access: RunAccess
    call_id: str | None = None
    """Kept with the event of each request."""

    async def ask(self, method: str, params: object) -> Any:
        as_text = redacted(json.dumps(params, separators=(",", ":")))
        rpc, sends = RpcCall(method=kept(method), params=as_text), method == SEND_METHOD
        call = Call(transaction=rpc) if sends else Call(rpc=rpc)
        asked = CallToolRequest(access=self.access, call=call, call_id=self.call_id)
        reply = (await self.call_tool(asked)).reply
        answer = reply.transaction if sends else reply.rpc
        if answer.HasField("error"):
            error = answer.error
            raise NodeError(
                error.code, error.message, error.data if error.HasField("data") else None
            )
        return reply.transaction.hash if sends else json.loads(reply.rpc.result)
