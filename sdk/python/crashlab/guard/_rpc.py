"""Calling contracts at one block, and telling a contract's refusal from the node's failure.

This speaks to the provider, below `Web3.eth.call`, which reports some node errors (a rate limit
with `"data": null`, for one) as reverts, and fetches any URL that a contract asks it to.
"""

from typing import Any

from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError
from web3 import Web3
from web3.types import RPCEndpoint

from crashlab.guard._facts import ReadError

_EXECUTION_ERROR = 3


class Block:
    """The latest block, held still so that all facts are of one moment."""

    def __init__(self, client: Web3) -> None:
        self._provider = client.provider
        reply = self._send("eth_getBlockByNumber", "latest", False)
        try:
            self._number = reply["result"]["number"]
            self.timestamp = int(reply["result"]["timestamp"], 16)
        except (KeyError, TypeError, ValueError):
            raise _failure("the latest block", reply) from None

    def try_call(self, contract: str, function: str, returns: str, *arguments: object) -> Any:
        """What a view returns, or None if the contract is absent, reverts or answers nonsense."""
        parameters = function[function.index("(") :]
        data = Web3.keccak(text=function)[:4] + (
            encode([parameters], [arguments]) if arguments else b""
        )
        reply = self._send("eth_call", {"to": contract, "data": Web3.to_hex(data)}, self._number)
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
            raise ReadError(
                f"{contract} does not answer {function}. Check that address, and that the RPC "
                "endpoint serves the right chain."
            )
        return value

    def events(self, contract: str, event: str) -> list[Any]:
        """The fields of each such log, oldest first; none from a node that will not search."""
        query = {
            "address": contract,
            "topics": [Web3.to_hex(Web3.keccak(text=event))],
            "fromBlock": "0x0",
            "toBlock": self._number,
        }
        reply = self._send("eth_getLogs", query)
        fields = event[event.index("(") :]
        try:
            return [decode([fields], _bytes(log["data"]))[0] for log in reply.get("result") or ()]
        except (KeyError, TypeError, ValueError, DecodingError):
            raise _failure(f"the logs of {contract}", reply) from None

    def _send(self, method: str, *params: object) -> dict[str, Any]:
        try:
            return dict(self._provider.make_request(RPCEndpoint(method), list(params)))
        except Exception as error:  # Each kind of provider has its own.
            # Not the error's text: it holds the URL, and the URL often holds a key.
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else type(error).__name__
            raise ReadError(f"The RPC endpoint failed on {method}: {cause}.") from error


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
