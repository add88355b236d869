"""Writing calls to contracts, and reading what they return."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError
from eth_abi.grammar import parse
from eth_utils.crypto import keccak

_ERROR_STRING = keccak(text="Error(string)")[:4]
_MAX_DECODED_BYTES = 8_192
"""An array's elements can all point at the same bytes, so decoding costs up to their square."""


class Call(NamedTuple):
    to: str
    data: bytes


@cache
def _types(listed: str) -> list[str]:
    return [each.to_type_str() for each in parse(f"({listed})").components] if listed else []


@cache
def selector(signature: str) -> bytes:
    return keccak(text=signature)[:4]


@cache
def topic(event: str) -> str:
    return "0x" + keccak(text=event).hex()


def parameters_of(signature: str) -> str:
    return signature[signature.index("(") + 1 : -1]


def encoded(types: str, *values: Any) -> bytes:
    return encode(_types(types), values)


def decoded(types: str, data: bytes) -> tuple[Any, ...] | None:
    """None for bytes that are not of these types, since anyone may have written them."""
    return _decoded(types, data[:_MAX_DECODED_BYTES])


# A request's words, its answer's words and its effects each read the same call.
@lru_cache(maxsize=64)
def _decoded(types: str, data: bytes) -> tuple[Any, ...] | None:
    try:
        return decode(_types(types), data, strict=False)
    except (DecodingError, ValueError, OverflowError):
        return None


def as_bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:])


# Encoding costs about as much as anvil takes to answer, and the same calls come again and again.
@lru_cache(maxsize=4_096)
def call(to: str, signature: str, *arguments: Any) -> Call:
    """Arrays are given as tuples."""
    return Call(to.lower(), selector(signature) + encoded(parameters_of(signature), *arguments))


def word(output: bytes, index: int = 0, *, signed: bool = False) -> int:
    return int.from_bytes(output[32 * index : 32 * index + 32], signed=signed)


def address_in(output: bytes) -> str:
    return "0x" + output[12:32].hex()


def revert_reason(output: bytes) -> str:
    """The text of a `require`, or else the data in hex."""
    said = output.startswith(_ERROR_STRING) and decoded("string", output[4:])
    return str(said[0]) if said else output.hex()
