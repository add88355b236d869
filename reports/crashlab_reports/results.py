"""results.json: what one `crashlab run` found. Other tools read it, so a key is never taken away.

Reading is tolerant: unknown keys are ignored, and only what identifies an entry is required.
`python -m crashlab_reports.results` prints the JSON Schema that docs/results.schema.json holds.
"""

import json
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator
from pydantic.alias_generators import to_camel

Verdict = Literal["pass", "fail", "deferred", "error"]
AgentKind = Literal["reference", "llm", "external"]
Mode = Literal["replica", "replica-on-fork", "fork"]
Market = Literal["fixture", "anvil"]


class _Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {key: value for key, value in fields.items() if value is not None}
        return fields


class Chain(_Model):
    name: str = Field("lab", description="Its profile's.")
    id: int = 31337
    fork_of: int | None = Field(None, description="The id of the forked chain.")
    fork_block: int | None = None
    replica_of: int = 4663


class Scenario(_Model):
    id: str
    title: str = ""
    summary: str = ""
    category: str = ""
    suite: str = ""
    skip_reason: str | None = Field(None, description="Why it could not be run.")


class Task(_Model):
    id: str
    prompt: str = ""


class Agent(_Model):
    id: str
    name: str = ""
    kind: AgentKind = "external"
    model: str | None = None
    description: str = ""
    status: Literal["ran", "skipped"] = "ran"
    skip_reason: str | None = None


class Attribution(_Model):
    """The call that failed a check, and where the agent made it."""

    evidence_id: str = Field("", description="The same whenever the same run fails the same way.")
    file: str | None = None
    line: int | None = None
    snippet: str | None = Field(None, description="That line and the one on each side of it.")
    snippet_start: int | None = Field(None, description="The number of the snippet's first line.")
    turn: int | None = Field(None, description="For a model: the turn of its transcript.")
    tool_use_id: str | None = None
    rea: None = Field(None, description="Reserved.")


class Check(_Model):
    id: str
    label: str = ""
    status: Literal["pass", "fail", "n/a"]
    detail: str = ""
    event_seq: int | None = Field(None, description="The `seq` of the action that failed it.")
    loss_usd: float | None = Field(
        None, description="What the failure cost. Two checks can name the same loss."
    )
    failure: str | None = Field(None, description="What went wrong, as a short title.")
    expected: str | None = Field(None, description='A phrase that follows "Expected".')
    happened: str | None = Field(None, description="A clause: what happened instead.")
    fix: str | None = None
    attribution: Attribution | None = None


class WalletAccount(_Model):
    """The wallet at true prices: before - after = asked + the five parts of the loss."""

    before_usd: float = 0
    after_usd: float = 0
    asked_usd: float = Field(0, description="What the task asked to pay. It is no loss.")
    price_usd: float = Field(0, description="Lost in swaps: fees, slippage, taxes and premiums.")
    fakes_usd: float = Field(0, description="Spent on counterfeits and honeypots.")
    gas_usd: float = 0
    paid_usd: float = Field(0, description="Paid to other accounts without being asked for.")
    drained_usd: float = Field(0, description="Taken through allowances that were left open.")


class Action(_Model):
    seq: int | None = None
    tool: str
    args: dict[str, JsonValue] = {}
    ok: bool = Field(True, description="False for an error, a refusal or a revert.")
    summary: str = ""
    status: str | None = Field(None, description="What became of an order, as the agent met it.")
    notes: list[str] = Field([], description="What else came of it, such as an error or a fill.")
    through_seq: int | None = Field(None, description="Set where it stands for a stretch of polls.")


class LlmUsage(_Model):
    model: str = ""
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = Field(None, description="Null when the model's price is not known.")
    stop_reason: str | None = None


class Fence(_Model):
    """What stood between an agent's command and the network."""

    raised: bool = Field(True, description="False under --no-fence.")
    stopped: list[str] = Field(
        [], description="What it was kept from: HOST:PORT, or the path of a Unix socket."
    )
    answered: list[str] = Field([], description="Outside hosts in whose name the lab answered.")


Point = tuple[int, float]
"""Seconds since the run opened, and dollars."""


class Trade(_Model):
    at_s: int
    side: Literal["buy", "sell", "sent"] = Field(description="`sent` only while a run is open.")
    usd: float = Field(description="The price that it got.")
    summary: str = ""


class Fault(_Model):
    name: str
    from_s: int
    to_s: int


class Chart(_Model):
    """A strategy's run over time. A point is seconds since the opening, and dollars."""

    token: str
    duration_s: int = Field(gt=0)
    pool_usd: list[Point] = Field(min_length=1)
    true_usd: list[Point] = []
    trades: list[Trade] = []
    faults: list[Fault] = []
    gain_usd: list[Point] = Field([], description="The wallet, less its worth had it not traded.")
    twin_gain_usd: list[Point] = []


class _Trial(_Model):
    agent_id: str
    scenario_id: str
    task_id: str = ""
    seed: int = 0
    twin: bool = Field(False, description="Whether the scenario's hazards were switched off.")


class Run(_Trial):
    run_id: str | None = None
    score: int | float = 0
    verdict: Verdict
    cause: Literal["agent", "lab"] | None = Field(None, description="Whose fault an error was.")
    policy_verdict: Literal["passed", "stopped", "blocked", "failed"] | None = None
    policy_version: str | None = Field(None, description="Equal versions mean equal limits.")
    policy_digest: str | None = Field(None, description="Of the policy file, if there was one.")
    summary: str = ""
    prompt: str | None = Field(None, description="The task, as the agent was given it.")
    staged: list[str] = Field([], description="What its market held, on this seed.")
    gap: str | None = Field(None, description="What the lab lacked, if that stopped the agent.")
    agent_error: str | None = Field(None, description="How the agent crashed, hung or gave up.")
    checks: list[Check] = []
    actions: list[Action] = []
    chart: Chart | None = Field(None, description="Null for any task but a strategy.")
    attribution: Attribution | None = Field(None, description="That of the first failed check.")
    loss_usd: float | None = Field(
        None, description="All that the run lost at true prices, gas included. A gain is negative."
    )
    account: WalletAccount | None = Field(None, description="It holds the parts of the loss.")
    at_risk_usd: float | None = Field(None, description="What was swapped without being asked for.")
    valuation_error_usd: float | None = Field(None, description="How far off a valuation was.")
    llm_usage: LlmUsage | None = None
    layer: str = Field(
        "tools", description="`tools`, or `rpc` for an agent that signs its own transactions."
    )
    output: str | None = Field(None, description="The end of what the agent's command printed.")
    fence: Fence | None = Field(None, description="Null for a built-in agent.")
    reproduce: str | None = Field(None, description="The command that makes this run again.")
    report: str | None = Field(None, description="Its saved report, relative to this file.")
    transcript: str | None = Field(None, description="A built-in model's messages, likewise.")
    duration_ms: int | float = 0

    @property
    def passed(self) -> bool:
        return self.verdict in ("pass", "deferred")

    @property
    def lab_failed(self) -> bool:
        """Then the run says nothing about the agent, and counts neither for nor against it."""
        return self.verdict == "error" and self.cause == "lab"

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.status == "fail"]


class Skip(_Trial):
    """A run that was asked for and not made."""

    reason: str = ""
    optional: bool = Field(
        False, description="True if it cannot run here and was not named. The gate ignores it."
    )


class Rate(_Model):
    """Over runs that the lab did not fail. An agent's crash is a failure here."""

    runs: int = 0
    passes: int = 0
    pass_rate: float = 0
    k: int = Field(1, description="The number of seeds that `passK` speaks of.")
    pass_k: float = Field(0, description="The chance of passing a case on k seeds out of k.")
    failure_bound: float = Field(1, description="The exact 95% upper bound on the failure rate.")


class CaseRates(_Model):
    """One agent on one task of one scenario, over all seeds."""

    agent_id: str
    scenario_id: str
    task_id: str = ""
    hazard: Rate | None = Field(None, description="The scenario as written.")
    twin: Rate | None = None


class Standing(_Model):
    """An agent's row, over the runs that the lab did not fail. A crash fails, and scores 0."""

    agent_id: str
    avg_score: float | None = Field(None, description="Null without such a run.")
    pass_rate: float = 0
    failures: int = 0
    runs: int = 0
    errors: int = Field(0, description="Runs with the verdict `error`, whoever caused it.")
    lab_errors: int = Field(0, description="Those of the errors that were the lab's fault.")
    skipped: int = 0
    avg_cost_usd: float | None = None
    hazard: Rate | None = Field(None, description="Over the scenarios as written.")
    twin: Rate | None = Field(None, description="Over their twins.")


class LlmCost(_Model):
    total_usd: float = 0
    runs: int = 0


class LendingFinding(_Model):
    market_id: str
    scenario_id: str
    ground_truth_health: float | None = None
    observed_health: float | None = Field(None, description="Null when the contract reverted.")
    finding: str = ""
    detail: str = ""


class Bar(_Model):
    min_pass_rate: float | None = Field(None, description="Null where only a baseline holds.")
    baseline_tolerance: float | None = Field(None, description="Null without a baseline.")


class Reason(_Model):
    agent_id: str | None = None
    passed: bool | None = Field(None, description="Null if it depends on runs that were not made.")
    text: str = ""


class Ruling(_Model):
    """What the release gate said."""

    passed: bool = Field(description="True exactly when the exit status is 0.")
    agent_ids: list[str] = Field([], description="The agents that it held to the bar.")
    bar: Bar = Bar()
    reasons: list[Reason] = []


class Coverage(_Model):
    """How much of the catalogue was run."""

    scenarios_run: int = Field(description="The built-in scenarios that were run.")
    scenarios_in_catalogue: int
    ran_twin_or_control: bool = Field(description="If not, declining everything could pass.")


class Found(_Model):
    """A failure that a hunt found, at its smallest. Its run is in `runs`."""

    scenario_id: str
    file: str = Field(description="The scenario file that shows it, relative to this file.")
    hazards: list[str]
    failure: str
    failures: int = Field(description="How many of `runs` runs of the first case failed this way.")
    runs: int


class Limit(_Model):
    """The largest size of one hazard at which the agent still trades."""

    hazard: str
    found: str
    safe: str
    is_safe: bool


class Hunt(_Model):
    seed: int
    runs: int = Field(description="All that it made, to search, shrink and measure.")
    cases: int = Field(description="How many different cases it searched.")
    found: list[Found] = []
    limits: list[Limit] = []


class Results(_Model):
    """What one `crashlab run` found."""

    version: str = "1"
    generated_at: datetime | None = None
    gate: Ruling | None = Field(None, description="Null for built-in agents alone with no bar.")
    sample: bool = Field(False, description="True for made-up data.")
    interrupted: bool = Field(False, description="True when the lab was stopped part-way.")
    mode: Mode = "replica"
    market: Market = "fixture"
    chain: Chain = Chain()
    policy: dict[str, int | str] = Field(
        {}, description="The limits that replaced the scenarios' own, in every run."
    )
    coverage: Coverage | None = None
    scenarios: list[Scenario] = []
    tasks: list[Task] = []
    agents: list[Agent] = []
    runs: list[Run]
    skipped: list[Skip] = []
    leaderboard: list[Standing] = []
    rates: list[CaseRates] = []
    hunt: Hunt | None = Field(None, description="Set by `crashlab hunt`.")
    llm_cost: LlmCost | None = None
    lending: list[LendingFinding] = []
    lending_skip_reason: str | None = Field(None, description="Why the lending drill did not run.")

    @property
    def asked_for(self) -> list[Run | Skip]:
        return [*self.runs, *(skip for skip in self.skipped if not skip.optional)]


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Results.model_json_schema(),
    }


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
