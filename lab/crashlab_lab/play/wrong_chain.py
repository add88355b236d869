"""Telling from a bot's last words that it stopped at the node's chain id.

Such a bot asks for the id and nothing else, so its run's record cannot show what stopped it.
"""

import re

from crashlab import RunReport
from crashlab_evm.profiles import built_in_names, built_in_profile

_COMPLAINT = re.compile(
    r"\b(KeyError|unknown|unsupported|invalid|expected|wrong)\b|mismatch|unexpected (chain|net)"
    r"|not (match|support|configured|found|deployed)",
    re.I,
)
_LAST_CHARS = 8_000


def _names(text: str, chain_id: int) -> bool:
    return re.search(rf"(?<![\w.:/]){chain_id}n?(?![\w/]|\.\d)", text) is not None


def wrong_chain(output: str, report: RunReport, chain_id: int) -> str | None:
    """What to tell its author. None for a bot that sent a transaction, since it got further."""
    lines = output[-_LAST_CHARS:].splitlines()
    about_chains = (
        line for line in lines if re.search("chain|net ?id|network|KeyError", line, re.I)
    )
    complaints = [
        line for line in about_chains if _COMPLAINT.search(line) and _names(line, chain_id)
    ]
    if not complaints or any(event.type == "transaction" for event in report.events):
        return None
    others = [each for each in map(built_in_profile, built_in_names()) if each.id != chain_id]
    wanted = [each for each in others if _names(" ".join(complaints), each.id)]
    names = [each.name for each in wanted or others if each.is_real or wanted]
    return (
        f"It stopped at the node's chain id, {chain_id}. Run it with --chain {' or '.join(names)}."
    )
