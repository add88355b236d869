"""Transactions that a bot signed with a key of its own, and not the run's.

The node refuses them and keeps none. But on a real chain they may be valid, and anyone who read
them in the bot's output could send them there. So they count as secrets.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from crashlab_lab.masking import Secret

RAW_TRANSACTION = re.compile("0x([0-9a-fA-F]{100,})")
_FIRST_BYTES = ("01", "02", "03", "04", "f8", "f9", "fa")


def _signer(raw: str) -> str | None:
    from eth_account import (
        Account,  # Slow to import, and most runs have no transaction in their output.
    )

    with suppress(Exception):  # Bytes that are no transaction fail in many ways.
        return str(Account.recover_transaction(raw))
    return None


def signed_by_others(text: str, wallet: str) -> Iterator[Secret]:
    # A transaction begins with its type or with the header of a list.
    for raw in {raw for raw in RAW_TRANSACTION.findall(text) if raw[:2].lower() in _FIRST_BYTES}:
        if _signer(raw) not in (wallet, None):
            yield "a transaction signed with another key", raw
