"""Overlays: accounts laid over a chain for one call, in the form of JSON-RPC's state overrides.

A stage is an overlay, and what a run has changed is another on top of it. Nothing is ever mined,
so one anvil serves every run, and any other anvil can take over. Overlays are never mutated.
"""

from functools import lru_cache
from typing import Any, TypedDict, cast

from crashlab_protos.v1.market_pb2 import AnvilState

Storage = dict[str, str]
_ZERO = "0x" + "00" * 32


class Account(TypedDict, total=False):
    code: str
    nonce: int
    balance: str
    state: Storage
    """All of its storage: whatever the chain holds is hidden."""
    stateDiff: Storage
    """Slots laid over the storage that the chain holds."""


Overlay = dict[str, Account]
"""By address, in lower case."""


def contract(address: str, code: str, balance_wei: int = 0) -> Overlay:
    """Code with empty storage, in place of anything that the chain has there."""
    return {address.lower(): {"code": code, "nonce": 1, "balance": hex(balance_wei), "state": {}}}


def vacant(address: str, balance_wei: int = 0) -> Overlay:
    return {address.lower(): {"code": "0x", "nonce": 0, "balance": hex(balance_wei), "state": {}}}


def _laid(below: Account, above: Account) -> Account:
    account = below | above
    if "state" in above:
        account.pop("stateDiff", None)
    elif "state" in below:
        account["state"] = below["state"] | account.pop("stateDiff", {})
    elif "stateDiff" in below:
        account["stateDiff"] = below["stateDiff"] | above.get("stateDiff", {})
    return account


def stacked(bottom: Overlay, *layers: Overlay) -> Overlay:
    overlay = dict(bottom)
    for layer in layers:
        for address, account in layer.items():
            overlay[address] = _laid(overlay[address], account) if address in overlay else account
    return overlay


def changes_in(trace: dict[str, Any]) -> Overlay:
    """From the prestate tracer's diff, whose `post` leaves out the slots that became zero."""
    changes: Overlay = {}
    for address, after in trace["post"].items():
        account: Account = {key: after[key] for key in ("code", "nonce", "balance") if key in after}  # type: ignore[assignment]
        before = trace["pre"].get(address, {})
        if slots := dict.fromkeys(before.get("storage", ()), _ZERO) | after.get("storage", {}):
            account["stateDiff"] = slots
        if account:
            changes[address] = account
    return changes


def undoing(changes: Overlay, before: Overlay) -> Overlay:
    """What, laid over the changes, brings back the accounts as they were."""
    blank, undo = Account(code="0x", nonce=0, balance="0x0"), Overlay()
    for address, change in changes.items():
        was = blank | before.get(address, {})
        slots = was.get("state") or was.get("stateDiff", {})
        undo[address] = cast(Account, {key: value for key, value in was.items() if key in change})
        if "stateDiff" in change:
            undo[address]["stateDiff"] = {at: slots.get(at, _ZERO) for at in change["stateDiff"]}
    return undo


def changes_of(state: AnvilState) -> Overlay:
    return _changes_of(state.SerializeToString(deterministic=True))


@lru_cache(maxsize=32)
def _changes_of(stored: bytes) -> Overlay:
    """A step takes several views of one state, and most steps leave it as it was."""
    changes: Overlay = {}
    for address, kept in AnvilState.FromString(stored).accounts.items():
        account = changes[address] = Account(stateDiff=dict(kept.storage))
        if kept.HasField("code"):
            account["code"] = kept.code
        if kept.HasField("nonce"):
            account["nonce"] = kept.nonce
        if kept.HasField("balance"):
            account["balance"] = kept.balance
    return changes


def record(state: AnvilState, changes: Overlay) -> None:
    """Add a transaction's changes to those of a run."""
    for address, account in changes.items():
        state.accounts[address].MergeFrom(
            AnvilState.Account(
                code=account.get("code"),
                nonce=account.get("nonce"),
                balance=account.get("balance"),
                storage=account.get("stateDiff"),
            )
        )
