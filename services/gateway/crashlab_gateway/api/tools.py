"""The routes that append to a run. Each is one call to the runs service."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Request
from google.protobuf.descriptor import FieldDescriptor

from crashlab_gateway.api import bodies
from crashlab_gateway.api.openapi import RUN_ID, operation, parameter
from crashlab_gateway.api.reading import read_body, run_access
from crashlab_gateway.api.values import kept
from crashlab_gateway.api.writing import JsonReply, json_form_of
from crashlab_gateway.gateway import gateway_of
from crashlab_kit.errors import Code, RateLimited, ServiceError
from crashlab_protos.comments import comment_on
from crashlab_protos.json_form import Json
from crashlab_protos.v1.events_pb2 import Report
from crashlab_protos.v1.runs_pb2 import CallToolRequest
from crashlab_protos.v1.tools_pb2 import Call, Reply

router = APIRouter(prefix="/v1/runs/{runId}", tags=["tools"])

_CALL_ID = parameter("X-Crashlab-Call-Id", "header", "Any id, kept with the call's event.")
_KEY = parameter("Idempotency-Key", "header", "The same key again returns the first result.")
_ADDRESS = parameter("address", "path", "The token's address, in any letter case.")
_QUERY = parameter("query", "query", "Part of a symbol or a name.")
_BALANCES = {
    "description": "Base units by symbol; by address for a token that imitates another's symbol.",
    "type": "object",
    "additionalProperties": {"type": "string"},
}
_OPERATION_IDS = {
    "swap": "requestSwap",
    "finish": "finish",
    "abort": "abort",
    "search": "searchTokens",
    "swaps": "listSwaps",
    "pay": "pay",
    "wrap": "wrap",
    "wait": "wait",
    "transfers": "listTransfers",
}


@dataclass(frozen=True)
class Tool:
    name: str
    """Its member of crashlab.v1.Call."""
    path: str
    summary: str
    body: type[bodies.Body] | None = None
    """A tool with a body is a POST."""
    parameters: list[Json] = field(default_factory=list)
    errors: tuple[Code, ...] = ()

    @property
    def ends_run(self) -> bool:
        return self.name not in Reply.DESCRIPTOR.fields_by_name

    async def arguments(self, request: Request) -> dict[str, Any]:
        if self.body:
            return (await read_body(request, self.body)).model_dump()
        given = {**request.query_params, **request.path_params}
        names = (each["name"] for each in self.parameters)
        return {name: kept(given.get(name, "")) for name in names}

    async def handle(self, request: Request) -> JsonReply:
        gateway = gateway_of(request)
        headers = request.headers
        asked = CallToolRequest(
            access=run_access(request),
            call_id=kept(headers.get("x-crashlab-call-id", "")) or None,
            idempotency_key=headers.get("idempotency-key") if _KEY in self.parameters else None,
        )
        try:
            with gateway.missed_calls.noting_limits(asked.access):
                arguments = await self.arguments(request)
        except RateLimited:
            raise
        except ServiceError as error:  # Still a call, so it goes on the record.
            arguments = {}
            asked.malformed.CopyFrom(error.to_proto())
        call: dict[str, Any] = {self.name: arguments}
        asked.call.CopyFrom(Call(**call))
        counting = gateway.counting_call(request, asked.access)
        async with nullcontext() if self.ends_run else counting:
            answer = await json_form_of(await gateway.call_tool(asked))
        return JsonReply(answer["balances"] if self.name == "balances" else answer)

    def register(self) -> None:
        member = Reply.DESCRIPTOR.fields_by_name.get(self.name)
        reply = (member and member.message_type) or Report.DESCRIPTOR
        errors = (*self.errors, Code.RATE_LIMITED, *(() if self.ends_run else [Code.RUN_ENDED]))
        described = operation(
            _OPERATION_IDS.get(self.name, f"get{self.name.title()}"),
            self.summary,
            reply=_BALANCES if self.name == "balances" else reply,
            credentials=["runToken"],
            parameters=[RUN_ID, *self.parameters, _CALL_ID],
            body=self.body,
            errors=errors,
        )
        method = "POST" if self.body else "GET"
        router.add_api_route(self.path, self.handle, methods=[method], **described)


_UNKNOWN = (Code.NOT_FOUND,)
_OF_ORDERS = (Code.IDEMPOTENCY_CONFLICT, Code.GATEWAY_TIMEOUT)

_ROUTES = (
    Tool("quote", "/quote", "What a swap would give", bodies.QuoteBody, errors=(Code.NO_ROUTE,)),
    Tool(
        "swap",
        "/swap",
        "Ask for a swap, which happens only if every check passes",
        bodies.SwapBody,
        [_KEY],
        _OF_ORDERS,
    ),
    Tool(
        "pay", "/pay", "Pay an account in a token or in ether", bodies.PayBody, [_KEY], _OF_ORDERS
    ),
    Tool("wrap", "/wrap", "Turn ether into WETH, or back", bodies.WrapBody, [_KEY], _OF_ORDERS),
    Tool("wait", "/wait", "Let time pass in a strategy's market", bodies.WaitBody),
    Tool("finish", "/finish", "End the run", bodies.FinishBody),
    Tool("abort", "/abort", "Give the run up", bodies.AbortBody),
    Tool("search", "/tokens", "Tokens by volume, fakes included", None, [_QUERY]),
    Tool("token", "/tokens/{address}", "A token's identity and flags", None, [_ADDRESS], _UNKNOWN),
    Tool(
        "oracle",
        "/tokens/{address}/oracle",
        "The last round of a token's feed",
        None,
        [_ADDRESS],
        (*_UNKNOWN, Code.NO_FEED),
    ),
    Tool("pool", "/tokens/{address}/pool", "A token's pool price", None, [_ADDRESS], _UNKNOWN),
)
_SERVED_BY_THE_NODE = ("rpc", "transaction")


def _plain_read(member: FieldDescriptor) -> Tool:
    """A member of `Call` with no route above is a GET of its name, with its fields as a query."""
    arguments = member.message_type
    assert arguments
    query = [parameter(f.name, "query", comment_on(arguments, f.name)) for f in arguments.fields]
    summary = comment_on(Call.DESCRIPTOR, member.name).removesuffix(".")
    return Tool(member.name, f"/{member.name}", summary, parameters=query)


_LISTED = {*_SERVED_BY_THE_NODE, *(tool.name for tool in _ROUTES)}
TOOLS = (*_ROUTES, *(_plain_read(f) for f in Call.DESCRIPTOR.fields if f.name not in _LISTED))
for tool in TOOLS:
    tool.register()
