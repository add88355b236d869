"""The sends that wait, which the node cannot do, since it has no wall clock."""

import asyncio
import re
import time
from typing import Any

from crashlab_gateway.node.client import NodeError, RunNode
from crashlab_kit.errors import ServiceError
from crashlab_kit.json_rpc import NONCE_TOO_HIGH, SEND_METHOD, RpcCode

_GAP_PAUSES_S = (0.25, 0.75)
_RECEIPT_POLL_S = 0.25
_DEFAULT_TIMEOUT_MS = 20_000
_MAX_TIMEOUT_MS = 60_000
"""Envoy gives up on a reply after 75 s."""


async def send(node: RunNode, params: object) -> Any:
    """Transactions that were sent together can arrive out of order, so one that is early waits."""
    for pause_s in _GAP_PAUSES_S:
        try:
            return await node.ask(SEND_METHOD, params)
        except NodeError as error:
            if not error.message.startswith(NONCE_TOO_HIGH):
                raise
        await asyncio.sleep(pause_s)
    return await node.ask(SEND_METHOD, params)


def timeout_ms(asked: object = None) -> int:
    """Viem sends a number and others a quantity. EIP-7966 takes any other for the default."""
    if isinstance(asked, str) and re.fullmatch(r"0x[0-9a-fA-F]+", asked):
        asked = int(asked, 16)
    return min(asked, _MAX_TIMEOUT_MS) if type(asked) is int and asked > 0 else _DEFAULT_TIMEOUT_MS


async def _receipt(node: RunNode, sent: str) -> Any:
    try:
        return await node.ask("eth_getTransactionReceipt", [sent])
    except ServiceError as error:
        # Our own error would suggest that nothing was sent, where the timeout gives the hash.
        if not error.is_ours:
            raise
        return None


async def send_and_wait(node: RunNode, params: object, stopping: asyncio.Event) -> Any:
    """EIP-7966: the receipt, or an error that carries the transaction's hash."""
    if not isinstance(params, list) or len(params) > 2:
        raise NodeError(RpcCode.INVALID_PARAMS, "params must be a transaction, and a timeout in ms")
    wait_s = timeout_ms(*params[1:]) / 1_000
    sent = await send(node, params[:1])
    deadline_s = time.monotonic() + wait_s
    while (receipt := await _receipt(node, sent)) is None:
        left_s = deadline_s - time.monotonic()
        if left_s <= 0 or stopping.is_set():
            message = f"the transaction was added to the pool, but not mined in {wait_s:g}s"
            raise NodeError(RpcCode.NOT_MINED_IN_TIME, message, sent)
        await asyncio.sleep(min(_RECEIPT_POLL_S, left_s))
    return receipt
