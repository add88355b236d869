"""Calling contracts at one block, and telling a contract's refusal from the node's failure.

This speaks to the provider, below `Web3.eth.call`, which reports some node errors (a rate limit
with `"data": null`, for one) as reverts, and fetches any URL that a contract asks it to.
"""

import re
from collections.abc import Iterator
from typing import Any

from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError
from web3 import Web3
from web3.types import RPCEndpoint

from crashlab.guard._facts import ReadError
from crashlab.guard._limits import LOG_PAGES_BLOCKS, MAX_LOG_REQUESTS

_EXECUTION_ERROR = 3


class Block:
    """The latest block, held still so that all facts are of one moment."""

    def __init__(self, client: Web3) -> None:
        self._provider = client.provider
        reply = self._send("eth_getBlockByNumber", "latest", False)
        try:
            self._number = int(reply["result"]["number"], 16)
            self.timestamp = int(reply["result"]["timestamp"], 16)
        except (KeyError, TypeError, ValueError):
            raise _failure("the latest block", reply) from None

    def chain_id(self) -> int:
        return int(self._hex("eth_chainId")[2:] or "0", 16)

    def has_code(self, contract: str) -> bool:
        return self._hex("eth_getCode", contract, hex(self._number)) != "0x"

    def try_call(self, contract: str, function: str, returns: str, *arguments: object) -> Any:
        """What a view returns, or None if the contract is absent, reverts or answers nonsense."""
        parameters = function[function.index("(") :]
        data = Web3.keccak(text=function)[:4] + (
            encode([parameters], [arguments]) if arguments else b""
        )
        message = {"to": contract, "data": Web3.to_hex(data)}
        reply = self._send("eth_call", message, hex(self._number))
        if _is_revert(reply.get("error")):
            return None
        try:
            return decode([returns], _bytes(reply["result"]))[0]
        except DecodingError:
            return None
        except (KeyError, ValueError):
            raise _failure(f"{function} of {contract}", reply) from None

    def call(self, contract: str, function: str, returns: str, *arguments: object) -> Any:
        """A view of a contract that is trusted to have it."""
        value = self.try_call(contract, function, returns, *arguments)
        if value is None:
            raise unanswered(contract, function)
        return value

    def events(self, contract: str, event: str) -> Iterator[Any]:
        """The fields of each such log, newest first, as far back as the node will search."""
        last = self._number
        widths = [last + 1, *(width for width in LOG_PAGES_BLOCKS if width <= last)]
        for _ in range(MAX_LOG_REQUESTS):
            if last < 0 or not widths:
                return
            first = max(0, last + 1 - widths[0])
            page = self._page(contract, event, first, last)
            if page is None:
                del widths[0]
            else:
                yield from reversed(page)
                last = first - 1

    def _page(self, contract: str, event: str, first: int, last: int) -> list[Any] | None:
        """None on any failure, since providers refuse a wide search in all manner of ways."""
        query = {
            "address": contract,
            "topics": [Web3.to_hex(Web3.keccak(text=event))],
            "fromBlock": hex(first),
            "toBlock": hex(last),
        }
        fields = event[event.index("(") :]
        try:
            logs = self._send("eth_getLogs", query)["result"]
            return [decode([fields], _bytes(log["data"]))[0] for log in logs]
        except (ReadError, KeyError, TypeError, ValueError, DecodingError):
            return None

    def _hex(self, method: str, *params: object) -> str:
        reply = self._send(method, *params)
        if not re.fullmatch("0x[0-9a-fA-F]*", result := str(reply.get("result"))):
            raise _failure(method, reply)
        return result

    def _send(self, method: str, *params: object) -> dict[str, Any]:
        try:
            return dict(self._provider.make_request(RPCEndpoint(method), list(params)))
        except Exception as error:  # Each kind of provider has its own.
            # Neither the error's text nor its traceback: they hold the URL, which may hold a key.
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else type(error).__name__
            raise ReadError(f"The RPC endpoint failed on {method}: {cause}.") from None


def unanswered(contract: str, function: str) -> ReadError:
    return ReadError(
        f"{contract} does not answer {function}. Check that address, and that the RPC endpoint "
        "serves the right chain."
    )


def _bytes(text: object) -> bytes:
    if not (isinstance(text, str) and text.startswith("0x")):
        raise ValueError("not hex data")
    return bytes.fromhex(text[2:])


def _is_revert(error: object) -> bool:
    return isinstance(error, dict) and (
        error.get("code") == _EXECUTION_ERROR
        or str(error.get("message")).lower().startswith("execution reverted")
    )


def _failure(subject: str, reply: dict[str, Any]) -> ReadError:
    said = reply.get("error") or reply.get("result")
    return ReadError(f"The RPC endpoint did not give {subject}. It said: {said!r:.200}")
