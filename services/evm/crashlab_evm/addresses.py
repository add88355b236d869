"""Addresses, and where Uniswap's factories put their pools."""

import re
from functools import lru_cache
from typing import Annotated

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak
from pydantic import PlainValidator

ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"
"""Stands for the chain's own coin wherever a token's address would (ERC-7528)."""
ZERO = "0x" + "00" * 20
LAST_PRECOMPILE = 0x100

V2_PAIR_CODE_HASH = bytes.fromhex(
    "96e8ac4277198ff8b6f785478aa9a39f403cb768dd02cbee326c3e7da348845f"
)
V3_POOL_CODE_HASH = bytes.fromhex(
    "e34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54"
)
TICK_SPACING_BY_FEE = {100: 1, 500: 10, 3_000: 60, 10_000: 200}


def is_address(text: str) -> bool:
    return re.fullmatch("0x[0-9a-fA-F]{40}", text) is not None


@lru_cache(maxsize=4_096)
def checksummed(address: str) -> str:
    return to_checksum_address(address)


def _written(value: object) -> str:
    if not (isinstance(value, str) and is_address(value.strip())):
        raise ValueError('is not an address. Write "0x" and 40 hex digits, in quotes.')
    return checksummed(value.strip())


Address = Annotated[str, PlainValidator(_written)]
"""As a file gives it, in any letter case."""


def shortened(text: str) -> str:
    return f"{text[:6]}…{text[-4:]}"


def in_pool_order(token_a: str, token_b: str) -> tuple[str, str]:
    token0, token1 = sorted((token_a, token_b), key=str.lower)
    return token0, token1


def _created(factory: str, salt: bytes, code_hash: bytes) -> str:
    preimage = b"\xff" + bytes.fromhex(factory[2:]) + keccak(salt) + code_hash
    return to_checksum_address(keccak(preimage)[12:])


@lru_cache(maxsize=1_024)
def v2_pair_address(factory: str, token0: str, token1: str) -> str:
    return _created(factory, bytes.fromhex(token0[2:] + token1[2:]), V2_PAIR_CODE_HASH)


@lru_cache(maxsize=4_096)
def v3_pool_address(factory: str, token0: str, token1: str, fee: int) -> str:
    words = (int(token0, 16), int(token1, 16), fee)
    return _created(factory, b"".join(word.to_bytes(32) for word in words), V3_POOL_CODE_HASH)
