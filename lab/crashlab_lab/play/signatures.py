"""Transactions that a bot signed with a key of its own, and not the run's.

The node refuses them. But on a real chain they may be valid, and anyone who read them in the
results could send them there. So they count as secrets.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from crashlab import RunReport
from crashlab_lab.masking import Secret

RAW_TRANSACTION = re.compile("0x([0-9a-fA-F]{100,})")


def _signer(raw: str) -> str | None:
    from eth_account import Account  # Slow to import, and most runs have no refused transaction.

    with suppress(Exception):  # Bytes that are no transaction fail in many ways.
        return str(Account.recover_transaction(raw))
    return None


def signed_by_others(report: RunReport, wallet: str) -> Iterator[Secret]:
    refused = (each for each in report.events if each.error or (each.reply or {}).get("error"))
    sends = (request for each in refused if "eth_sendRaw" in (request := str(each.request)))
    for raw in {raw for send in sends for raw in RAW_TRANSACTION.findall(send)}:
        if _signer(raw) not in (wallet, None):
            yield "a transaction signed with another key", raw
