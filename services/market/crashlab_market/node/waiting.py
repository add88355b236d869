"""Blocks come when an agent waits for them, so no result depends on the wall clock."""

from zlib import crc32

from crashlab_market.node.history import History
from crashlab_protos.v1.rpc_pb2 import RpcCall

_OF_THE_HEAD = ("eth_blockNumber", "eth_getBlockByNumber")
_MAX_POLLS = 32


def advance_if_waiting(history: History, call: RpcCall) -> None:
    """To wait is to ask again: for a block, or for anything while a transaction is pending."""
    if history.stage.timeline:
        return
    if call.method not in _OF_THE_HEAD and not history.has_pending:
        return
    state, poll = history.state, crc32(f"{call.method}{call.params}".encode())
    if state.told_head == state.head and poll in state.polls:
        history.advance()
    earlier = state.polls[1 - _MAX_POLLS :] if state.told_head == state.head else []
    state.polls[:] = [*earlier, poll]
    state.told_head = state.head
