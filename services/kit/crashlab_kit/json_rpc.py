"""JSON-RPC's error codes, with Ethereum's (EIP-1474)."""

import hashlib
from enum import IntEnum

SUBSCRIPTION_CALL_ID = "subscription"
"""Marks the reads that the gateway makes for a subscription, and not the bot itself."""
SEND_METHOD = "eth_sendRawTransaction"
SYNC_SEND_METHOD = "eth_sendRawTransactionSync"
NOTIFY_METHOD = "crashlab_notify"
"""On a socket, it is answered once every subscription has been told of all blocks so far."""
NONCE_TOO_HIGH = "nonce too high"
"""How nodes begin this error. It has no code of its own."""
WITHHELD = "sha256:"
"""How the record of a request's parameters begins, where only their digest may be kept."""


def withheld(params: str) -> str:
    return WITHHELD + hashlib.sha256(params.encode()).hexdigest()


class RpcCode(IntEnum):
    REVERTED = 3
    NOT_MINED_IN_TIME = 4
    SERVER = -32000
    REJECTED = -32003
    RATE_LIMITED = -32005
    INVALID_REQUEST = -32600
    NO_SUCH_METHOD = -32601
    INVALID_PARAMS = -32602
    INTERNAL = -32603
    PARSE = -32700
