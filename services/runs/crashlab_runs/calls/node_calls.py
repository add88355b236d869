"""The entries that JSON-RPC requests make, once the market and the policy have spoken."""

import hashlib
from copy import deepcopy

from crashlab_kit.errors import Code
from crashlab_kit.json_rpc import RpcCode, withheld
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_protos.v1.rpc_pb2 import RpcError
from crashlab_runs.model import Entry, Head

_MAX_RECORDED_CHARS = 512


def _abridged(text: str) -> str:
    """A result can be a contract's whole code. The digest still lets a replay compare it."""
    if len(text) <= _MAX_RECORDED_CHARS:
        return text
    return f"{text[:_MAX_RECORDED_CHARS]}… sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def withhold_params(event: Event) -> None:
    """A transaction that another key signed may be valid on a real chain, for whoever reads it."""
    if event.type in ("rpc", "transaction") and (call := getattr(event.request, event.type)).params:
        call.params = withheld(call.params)


def answered(event: Event, step: StepResponse) -> Entry:
    """For a request that the policy has no say in. The event already holds the step's answer."""
    if event.error.code == Code.PAYLOAD_TOO_LARGE:
        getattr(event.request, event.type).ClearField("params")
    reply = event.reply.rpc
    if reply.HasField("result"):
        reply.result = _abridged(reply.result)
    if reply.error.HasField("data"):
        reply.error.data = _abridged(reply.error.data)
    return Entry(
        event,
        step.state,
        whole_reply=step.reply,
        worth_recording=not step.constant,
        safe_to_store=step.safe_to_store,
    )


def refused(head: Head, event: Event, step: StepResponse, reason: str) -> Entry:
    """Nothing of the tentative result is kept, but that the agent tried it."""
    tried = step.reply.transaction
    event.reply.transaction.MergeFrom(
        pb.TransactionResult(
            status=pb.SWAP_STATUS_REFUSED,
            summary=step.truth.called,
            hash=tried.hash,
            reason=reason,
            error=RpcError(code=RpcCode.REJECTED, message=f"refused by the policy: {reason}"),
        )
    )
    note_attempt(step, event)
    event.truth.refused_effects.CopyFrom(step.effects)
    state = deepcopy(head.market_state)
    state.node.params_bytes = step.state.node.params_bytes
    return Entry(event, state, safe_to_store=step.safe_to_store)


def note_attempt(step: StepResponse, event: Event) -> None:
    """All of a refused action's truth that holds: what it tried, and what the lab lacked for it."""
    if step.truth.HasField("attempt"):
        event.truth.attempt.swap.CopyFrom(step.truth.attempt.swap)
    event.truth.gaps.extend(step.truth.gaps)
