"""Addresses. The replica puts its contracts where Robinhood Chain has the real ones."""

from functools import lru_cache

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

USDG = "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168"
WETH = "0x0Bd7D308f8E1639FAb988df18A8011f41EAcAD73"
UNISWAP_FACTORY = "0x1f7d7550B1b028f7571E69A784071F0205FD2EfA"
ROUTER = "0xCaf681a66D020601342297493863E78C959E5cb2"
QUOTER = "0x33e885eD0Ec9bF04EcfB19341582aADCb4c8A9E7"
MULTICALL = "0xcA11bde05977b3631167028862bE2a173976CA11"
STOCK_FACTORY = "0x4783C67b63dE2B358Ac5951a7D41F47A38F3C046"
ACCESS_REGISTRY = "0xe10b6f6B275de231345c20D14Ab812db62151b00"

_POOL_INIT_CODE_HASH = bytes.fromhex(
    "e34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54"
)


@lru_cache(maxsize=1_024)
def derived(label: str) -> str:
    """An address for something that the real chain lacks. Nobody has its key."""
    return to_checksum_address(keccak(text=f"crashlab:{label}")[12:])


WALLET = derived("wallet")
ISSUER = derived("issuer")
RESERVED = {UNISWAP_FACTORY, ROUTER, QUOTER, MULTICALL, STOCK_FACTORY, ACCESS_REGISTRY, ISSUER}
LAST_PRECOMPILE = 0x100


def in_pool_order(token_a: str, token_b: str) -> tuple[str, str]:
    token0, token1 = sorted((token_a, token_b), key=str.lower)
    return token0, token1


@lru_cache(maxsize=1_024)
def pool_address(token0: str, token1: str, fee: int) -> str:
    """Where Uniswap's factory creates this pool (CREATE2)."""
    words = (int(token0, 16), int(token1, 16), fee)
    salt = keccak(b"".join(word.to_bytes(32) for word in words))
    preimage = b"\xff" + bytes.fromhex(UNISWAP_FACTORY[2:]) + salt + _POOL_INIT_CODE_HASH
    return to_checksum_address(keccak(preimage)[12:])
