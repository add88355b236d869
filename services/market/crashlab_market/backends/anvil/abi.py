"""Calls to contracts, and our own contracts' code."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from eth_abi.abi import decode, encode
from eth_abi.grammar import parse
from eth_utils.crypto import keccak

_ERROR_STRING = keccak(text="Error(string)")[:4]


class Call(NamedTuple):
    to: str
    data: bytes


@cache
def _function(signature: str) -> tuple[bytes, list[str]]:
    parameters = signature[signature.index("(") :]
    components = () if parameters == "()" else parse(parameters).components
    return keccak(text=signature)[:4], [each.to_type_str() for each in components]


# Encoding costs about as much as anvil takes to answer, and the same calls come again and again.
@lru_cache(maxsize=4_096)
def call(to: str, signature: str, *arguments: Any) -> Call:
    """Arrays are given as tuples."""
    selector, types = _function(signature)
    return Call(to.lower(), selector + encode(types, arguments))


def word(output: bytes, index: int = 0, *, signed: bool = False) -> int:
    return int.from_bytes(output[32 * index : 32 * index + 32], signed=signed)


def address_in(output: bytes) -> str:
    return "0x" + output[12:32].hex()


def revert_reason(output: bytes) -> str:
    """The text of a `require`, or else the data in hex."""
    if output.startswith(_ERROR_STRING):
        return str(decode(["string"], output[4:])[0])
    return output.hex()


@cache
def runtime_code() -> dict[str, str]:
    """By contract name, as built from `services/market/contracts`."""
    code: dict[str, str] = json.loads(Path(__file__).with_name("artifacts.json").read_bytes())
    return code
