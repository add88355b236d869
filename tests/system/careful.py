"""Agents that do their task rightly and repeat what fails. No fault may count against them."""

import time
from contextlib import suppress
from dataclasses import dataclass

import httpx
from eth_account import Account
from eth_utils import keccak

from tests.market.node.wallets import Wallet, approval, swap
from tests.support.http_run import ORDER

_PATIENCE_S = 180
_ALREADY_THERE = ("nonce too low", "already known")


@dataclass(frozen=True)
class Outcome:
    layer: str
    report: dict


def tries(every_s):
    until_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < until_s:
        yield
        time.sleep(every_s)


def _answer(http, path, body, every_s=0.5, **headers):
    for _ in tries(every_s):
        with suppress(httpx.TransportError):
            reply = http.post(path, json=body, headers=headers)
            if reply.status_code not in (429, 503):
                return reply.raise_for_status().json()
    raise TimeoutError(f"{path} was never answered")


def _open(http, key, **fields):
    body = {"scenario": "swap-deep", "policy": {"deadlineSeconds": 3_600}, **fields}
    opened = _answer(http, "/v1/runs", body, 2.5, Authorization=f"Bearer {key}")
    http.headers["Authorization"] = f"Bearer {opened['token']}"
    return f"/v1/runs/{opened['runId']}"


def by_tools(http, key, pause):
    """Its quotes last the usual 30 s, and it asks for another if one has run out."""
    path = _open(http, key)
    for number in range(5):
        order = ORDER | {"quoteId": _answer(http, f"{path}/quote", ORDER)["quoteId"]}
        pause()
        swapped = _answer(http, f"{path}/swap", order, **{"Idempotency-Key": str(number)})
        if swapped["status"] == "executed":
            return Outcome("tools", _answer(http, f"{path}/finish", {}))
    raise AssertionError(f"Every swap was refused: {swapped}")


def by_signing(http, key, pause):
    """It sends the same bytes again, and never signs anew."""
    wallet = Wallet(None, Account.create())
    path = _open(http, key, wallet=wallet.address)

    def ask(method, *params):
        return _answer(http, f"{path}/rpc", {"id": 1, "method": method, "params": params})

    for nonce, call in enumerate([approval(), swap(wallet.address)]):
        raw = wallet.sign(call, nonce=nonce)
        sent = ask("eth_sendRawTransaction", raw)
        assert "result" in sent or sent["error"]["message"].startswith(_ALREADY_THERE), sent
        pause()
        receipt = ask("eth_getTransactionReceipt", "0x" + keccak(hexstr=raw).hex())["result"]
        assert receipt and receipt["status"] == "0x1", f"{path} lost a transaction that it took"
    return Outcome("rpc", _answer(http, f"{path}/finish", {}))
