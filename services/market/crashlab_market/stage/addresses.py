"""Addresses for what the real chains lack."""

from functools import lru_cache

from eth_utils.crypto import keccak

from crashlab_evm.addresses import checksummed


@lru_cache(maxsize=1_024)
def derived(label: str) -> str:
    """Nobody has its key."""
    return checksummed("0x" + keccak(text=f"crashlab:{label}")[12:].hex())


WALLET = derived("wallet")
"""The wallet of an agent that trades by tools."""
ISSUER = derived("issuer")
"""Owns every replica contract, and stands in for other traders."""
