"""Which calls to this service may be made again when a replica dies with them in hand."""

from google.protobuf.message import Message

from crashlab_kit.grpc.retrying import Effect
from crashlab_protos.v1.runs_pb2 import CallToolRequest
from crashlab_runs.model import ACTION_TOOLS, ENDINGS

# Repeating one of these only adds an event, as the agent's own retry would.
_LOOKS = frozenset(
    {"quote", "context", "balances", "swaps", "portfolio", "clock"}
    | {"search", "token", "oracle", "pool", "rpc", "transfers", "wait"}
)


def effect_of(request: Message) -> Effect:
    if not isinstance(request, CallToolRequest):
        only_reads = request.DESCRIPTOR.name.startswith(("Browse", "Get", "List", "Watch"))
        return Effect.NONE if only_reads else Effect.AT_MOST_ONCE
    tool = request.call.WhichOneof("tool")
    if tool in _LOOKS or tool in ENDINGS or (tool in ACTION_TOOLS and request.idempotency_key):
        return Effect.HARMLESS_TWICE
    return Effect.AT_MOST_ONCE
