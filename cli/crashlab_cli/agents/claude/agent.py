"""The Claude agents, as the lab sees them. Anthropic's SDK is loaded only once one is wanted."""

from contextlib import closing
from dataclasses import dataclass

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from crashlab import Run, RunReport
from crashlab.tools import Usage
from crashlab_cli.agents.claude.costs import Budget, Model
from crashlab_cli.agents.claude.settings import ClaudeSettings
from crashlab_kit.results import LlmUsage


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

    def skip_reason(self) -> str | None:
        if refusal := self.budget.refusal():
            return refusal
        from crashlab_cli.agents.claude.api import missing_credentials

        return missing_credentials()

    def attempt(self, run: Run) -> Attempt:
        """Give the run to the model. It has ended when this returns."""
        from crashlab_cli.agents.claude.api import Api, NoTurn
        from crashlab_cli.agents.claude.conversation import Conversation

        with closing(Api(self.model, self.budget, self.settings)) as api:
            conversation, excuse = Conversation(run, api), None
            try:
                stop_reason = conversation.hold(self.settings.claude_max_turns)
            except NoTurn as error:
                stop_reason, excuse = error.stop_reason, str(error)
        report = run.abort(excuse or f"The model stopped ({stop_reason}) with the run open.")
        if not excuse and api.retried and _ran_late(report):
            stop_reason = "api_error"
            excuse = "A quote or the run expired, and Anthropic's API had needed retries."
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


def _ran_late(report: RunReport) -> bool:
    """Whether the run timed out, or a swap was refused for nothing but its quote's age."""
    swaps = [event.reply for event in report.events if event.type == "swap" and event.reply]
    failed = ([check["id"] for check in swap["checks"] if not check["passed"]] for swap in swaps)
    return report.events[-1].type == "timeout" or ["quote-fresh"] in failed


def claude_agents(settings: ClaudeSettings) -> tuple[Claude, Claude]:
    """Haiku and Sonnet, on one budget."""
    budget = Budget(settings.llm_budget_usd)
    haiku = Model(
        settings.claude_haiku_model,
        settings.claude_haiku_input_usd_per_mtok,
        settings.claude_haiku_output_usd_per_mtok,
    )
    sonnet = Model(
        settings.claude_sonnet_model,
        settings.claude_sonnet_input_usd_per_mtok,
        settings.claude_sonnet_output_usd_per_mtok,
    )
    return (
        Claude("claude-haiku", haiku, budget, settings),
        Claude("claude-sonnet", sonnet, budget, settings),
    )
