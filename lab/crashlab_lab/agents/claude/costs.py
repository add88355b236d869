"""What a model's turns cost, and the cap on all of them together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from threading import Condition

from crashlab.tools import Usage

# As shares of the price of input. The write is to the five-minute cache.
_CACHE_READ = Decimal("0.1")
_CACHE_WRITE = Decimal("1.25")
_LONG_PROMPT_TOKENS = 100_000


@dataclass(frozen=True)
class Model:
    name: str
    input_usd_per_mtok: Decimal
    output_usd_per_mtok: Decimal
    long_prompt_factor: Decimal = Decimal(1)
    """By how much a long prompt multiplies the price of its whole call."""

    def cost_usd(self, usage: Usage) -> Decimal:
        cached = usage.cache_read_tokens * _CACHE_READ + usage.cache_write_tokens * _CACHE_WRITE
        reading = (usage.input_tokens + cached) * self.input_usd_per_mtok
        prompt_tokens = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        factor = self.long_prompt_factor if prompt_tokens > _LONG_PROMPT_TOKENS else 1
        return factor * (reading + usage.output_tokens * self.output_usd_per_mtok) / 1_000_000

    def highest_cost_usd(self, prompt_tokens: int, output_tokens: int) -> Decimal:
        """The dearest prompt is one that is all written to the cache."""
        return self.cost_usd(Usage(self.name, 0, output_tokens, cache_write_tokens=prompt_tokens))


class BudgetSpent(Exception):
    """The budget cannot cover a call. The message tells the user why."""


class Budget:
    """Shared by every run of every model. Each call first sets aside the most that it can cost."""

    def __init__(self, cap_usd: Decimal) -> None:
        self._cap_usd = cap_usd
        self._spent_usd = self._reserved_usd = Decimal(0)
        self._has_refused = False
        self._settled = Condition()

    def spend(self, cost_usd: Decimal) -> None:
        with self._settled:
            self._spent_usd += cost_usd

    @property
    def _free_usd(self) -> Decimal:
        return self._cap_usd - self._spent_usd - self._reserved_usd

    @contextmanager
    def reserving(self, wanted_usd: Decimal, least_usd: Decimal) -> Iterator[Decimal]:
        """Waits while other calls may leave enough over. Alone, it takes what there is."""
        with self._settled:
            self._settled.wait_for(lambda: self._free_usd >= wanted_usd or not self._reserved_usd)
            reserved_usd = min(wanted_usd, self._free_usd)
            if reserved_usd < least_usd or not self._cap_usd:
                self._has_refused = True
                raise BudgetSpent(self.refusal())
            self._reserved_usd += reserved_usd
        try:
            yield reserved_usd
        finally:
            with self._settled:
                self._reserved_usd -= reserved_usd
                self._settled.notify_all()

    def refusal(self) -> str | None:
        """Why no run should start, if none should."""
        if not self._cap_usd:
            return "Paid models are switched off: CRASHLAB_LLM_BUDGET_USD is 0."
        if self._has_refused or self._spent_usd >= self._cap_usd:
            return (
                f"The budget of ${self._cap_usd:f} (CRASHLAB_LLM_BUDGET_USD) is spent, "
                "or cannot cover another call."
            )
        return None
