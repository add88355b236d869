"""The Claude agents, as the lab sees them. Anthropic's SDK is loaded only once one is wanted."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from crashlab import Run, RunReport
from crashlab.tools import Usage
from crashlab_lab.agents.claude.costs import Budget, Model
from crashlab_lab.agents.claude.credentials import missing_credentials
from crashlab_lab.agents.claude.settings import ClaudeSettings
from crashlab_reports.results import LlmUsage

_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Attempt:
    report: RunReport
    usage: LlmUsage
    transcript: JsonValue
    excuse: str | None
    """Why the run says nothing about the model, if it does not."""


@dataclass(frozen=True)
class Claude:
    id: str
    model: Model
    budget: Budget
    settings: ClaudeSettings
    _api_failures: list[str] = field(default_factory=list)
    """How the API failed in the latest runs. A run in which it did not fail clears the list."""

    def skip_reason(self) -> str | None:
        if len(failures := self._api_failures[:]) >= _FAILURES_IN_A_ROW:
            return f"Left out after {len(failures)} runs in a row ended so: {failures[-1]}"
        return self.budget.refusal() or self._missing_credentials

    @cached_property
    def _missing_credentials(self) -> str | None:
        return missing_credentials()

    def attempt(self, run: Run) -> Attempt:
        """Give the run to the model. It has ended when this returns."""
        from crashlab_lab.agents.claude.api import Api, NoTurn
        from crashlab_lab.agents.claude.conversation import Conversation

        with closing(Api(self.model, self.budget, self.settings)) as api:
            conversation, excuse = Conversation(run, api), None
            try:
                stop_reason = conversation.hold(self.settings.claude_max_turns)
            except NoTurn as error:
                stop_reason, excuse = error.stop_reason, str(error)
        if stop_reason == "max_tokens":
            excuse = "A reply was cut off at the lab's limit of tokens, or at the budget's."
        report = run.abort(excuse or f"The model stopped ({stop_reason}) with the run open.")
        if not excuse and api.was_delayed and _ran_late(report, stop_reason):
            stop_reason = "api_error"
            excuse = "A quote or the run expired, after retries or a wait for the budget."
        if excuse and stop_reason == "api_error":
            self._api_failures.append(excuse)
        else:
            self._api_failures.clear()
        transcript = to_jsonable_python(conversation.transcript, exclude_none=True)
        return Attempt(report, self._total(conversation.usages, stop_reason), transcript, excuse)

    def _total(self, usages: list[Usage], stop_reason: str) -> LlmUsage:
        return LlmUsage(
            model=self.model.name,
            turns=len(usages),
            input_tokens=sum(usage.input_tokens for usage in usages),
            output_tokens=sum(usage.output_tokens for usage in usages),
            cache_read_tokens=sum(usage.cache_read_tokens for usage in usages),
            cache_write_tokens=sum(usage.cache_write_tokens for usage in usages),
            cost_usd=float(sum(map(self.model.cost_usd, usages))),
            stop_reason=stop_reason,
        )


def _ran_late(report: RunReport, stop_reason: str) -> bool:
    """Whether a time limit ended the run in mid-work, or only its quote's age refused a swap."""
    cut_short = stop_reason == "tool_use" and report.events[-1].type != "finish"
    swaps = [event.reply for event in report.events if event.type == "swap" and event.reply]
    failed = ([check["id"] for check in swap["checks"] if not check["passed"]] for swap in swaps)
    return cut_short or ["quote-fresh"] in failed


def claude_agents(settings: ClaudeSettings) -> list[Claude]:
    """Haiku, and Sonnet if it is asked for, on one budget."""
    budget = Budget(settings.llm_budget_usd)
    haiku = Model(
        settings.claude_haiku_model,
        settings.claude_haiku_input_usd_per_mtok,
        settings.claude_haiku_output_usd_per_mtok,
        settings.claude_haiku_long_prompt_factor,
    )
    sonnet = Model(
        settings.claude_sonnet_model,
        settings.claude_sonnet_input_usd_per_mtok,
        settings.claude_sonnet_output_usd_per_mtok,
    )
    agents = [Claude("claude-haiku", haiku, budget, settings)]
    if settings.claude_sonnet:
        agents.append(Claude("claude-sonnet", sonnet, budget, settings))
    return agents
