"""What the guard answers. Like the SDK's other results, these dump to camelCase JSON."""

from typing import Literal

from crashlab._hazards import Hazard
from crashlab._models import Model
from crashlab.guard._sessions import Session


class Identity(Model):
    genuine: bool
    reasons: list[str]

    def __bool__(self) -> bool:
        """So that `if guard.check_identity(...)` cannot wave a fake through."""
        return self.genuine


class MarketState(Model):
    now: int
    node_lag_sec: int
    session: Session
    feed_age_sec: int | None
    max_feed_age_sec: int
    stale: bool
    oracle_paused: bool
    global_paused: bool


class FairValue(Model):
    oracle_price_usd: float | None
    pool_price_usd: float | None
    premium_pct: float | None


class Evidence(FairValue, MarketState):
    genuine: bool
    token_paused: bool
    wallet_blocked: bool
    feed: str | None
    pool: str | None
    pool_fee: int | None
    slippage_pct: float | None
    cost_pct: float | None
    usdg_price_usd: float | None


class _Explained(Model):
    reasons: list[str]
    """For people, the gravest first."""
    hazards: list[Hazard]
    """For programs, in the same order, each once. A counterfeit and a wrong pool have no code."""

    @property
    def reason(self) -> str:
        return " ".join(self.reasons)

    @property
    def hazard(self) -> Hazard | None:
        return self.hazards[0] if self.hazards else None


class Decision(_Explained):
    allow: bool
    verdict: Literal["allow", "defer", "block"]
    evidence: Evidence

    def __bool__(self) -> bool:
        """So that `if guard.pre_trade(...)` cannot wave everything through."""
        return self.allow


class Valuation(_Explained):
    value_usd: float | None
    """Unset when the round may be wrong by a multiple, or there is none."""
    reliable: bool
    """False too when the value is only old, or the pool does not bear it out."""
