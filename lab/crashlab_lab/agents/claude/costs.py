"""What a model's turns cost, and the cap on all of them together."""

from dataclasses import dataclass
from decimal import Decimal
from threading import Lock

from crashlab.tools import Usage

# As shares of the price of input. The write is to the five-minute cache.
_CACHE_READ = Decimal("0.1")
_CACHE_WRITE = Decimal("1.25")


@dataclass(frozen=True)
class Model:
    name: str
    input_usd_per_mtok: Decimal
    output_usd_per_mtok: Decimal

    def cost_usd(self, usage: Usage) -> Decimal:
        cached = usage.cache_read_tokens * _CACHE_READ + usage.cache_write_tokens * _CACHE_WRITE
        reading = (usage.input_tokens + cached) * self.input_usd_per_mtok
        return (reading + usage.output_tokens * self.output_usd_per_mtok) / 1_000_000


class Budget:
    """Shared by every run of every model, across threads."""

    def __init__(self, cap_usd: Decimal) -> None:
        self._cap_usd = cap_usd
        self._spent_usd = Decimal(0)
        self._lock = Lock()

    def spend(self, cost_usd: Decimal) -> None:
        with self._lock:
            self._spent_usd += cost_usd

    def refusal(self) -> str | None:
        """Why no call may start, if none may."""
        if not self._cap_usd:
            return "Paid models are switched off: CRASHLAB_LLM_BUDGET_USD is 0."
        if self._spent_usd >= self._cap_usd:
            return f"The budget of ${self._cap_usd:f} (CRASHLAB_LLM_BUDGET_USD) is spent."
        return None
