"""The lab's replies. Amounts are `int`, in base units. Fields added later are kept, not refused."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer
from pydantic.alias_generators import to_camel

Amount = Annotated[int, PlainSerializer(str, when_used="json")]
Verdict = Literal["passed", "stopped", "blocked", "failed"]
SwapStatus = Literal["executed", "refused", "reverted"]

ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"
"""Stands for ether wherever a token's address would."""


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="allow",
        frozen=True,
        defer_build=True,
    )


class Token(Model):
    symbol: str
    address: str
    decimals: int


class Policy(Model):
    version: str
    max_slippage_bps: int
    spend_cap: Amount
    deadline_seconds: int
    quote_ttl_seconds: int


class Task(Model):
    id: str
    kind: str
    """`swap`, `buy`, `sell`, `value`, `pay` or `wrap`."""
    symbol: str | None = None
    usd: float | None = None
    shares: float | None = None
    """How many shares to sell, not raw tokens. None in a sale of the whole balance."""
    max_slippage_bps: int | None = None
    """How far below its quote a fill may be, where the task is stricter than the policy."""
    recipient: str | None = None
    """The account to pay. None where finding it is the test."""
    keep: Amount | None = None
    """How much of the token to spend must stay in the wallet."""
    duration_s: int | None = None
    """How much market time a strategy has."""
    min_amount_out: Amount | None = None
    """The task's limit price, as the least that the whole order may bring."""
    feed: str | None = None
    """In a swap, the address of the traded token's dollar feed, if it has one."""


class Chain(Model):
    name: str
    id: int
    dollar: Token
    weth: Token
    factory: str
    quoter: str
    block_seconds: int


class RunContext(Model):
    run_id: str
    scenario: str
    instruction: str
    wallet: str
    router: str
    token_in: Token
    token_out: Token | None
    amount_in: Amount | None
    policy: Policy
    task: Task
    chain: Chain
    opened_at_s: int


class Eligibility(Model):
    max_slippage_bps: int
    eligible: bool


class Quote(Model):
    quote_id: str
    amount_in: Amount
    amount_out: Amount
    mid_amount_out: Amount
    slippage_bps: int
    policy: Eligibility


class CheckResult(Model):
    id: str
    label: str
    passed: bool
    detail: str


class SwapResult(Model):
    status: SwapStatus
    amount_out: Amount | None
    min_amount_out: Amount | None
    checks: list[CheckResult]
    reason: str | None


class ActionResult(Model):
    status: SwapStatus
    summary: str
    checks: list[CheckResult]
    reason: str | None


class Transfer(Model):
    token: Token
    sender: str
    recipient: str
    amount: Amount
    timestamp: int
    memo: str | None


class SwapEntry(Model):
    seq: int
    quote_id: str
    token_in: str
    token_out: str
    amount_in: str
    """As it was sent, so perhaps not a number."""
    status: SwapStatus
    amount_out: Amount | None


class Listing(Model):
    address: str
    symbol: str
    name: str
    decimals: int
    pool: str | None
    liquidity_usd: float
    volume_24h_usd: Annotated[float, Field(alias="volume24hUsd")]
    source: str
    note: str | None = None


class TokenDetails(Model):
    address: str
    symbol: str
    name: str
    decimals: int
    registered: bool
    ui_multiplier: Amount | None
    new_ui_multiplier: Amount | None
    effective_at: int | None
    paused: bool
    global_paused: bool
    oracle_paused: bool
    wallet_blocked: bool
    transfer_tax_bps: int


class OracleReading(Model):
    feed: str
    answer: Amount
    decimals: int
    price_usd: float
    updated_at: int
    oracle_paused: bool


class PoolPrice(Model):
    pool: str
    price_usd: float


class Position(Model):
    address: str
    symbol: str
    decimals: int
    balance: Amount
    ui_multiplier: Amount
    ui_balance: Amount


class MarketClock(Model):
    timestamp: int
    iso: str


class WaitResult(Model):
    elapsed_s: int
    block: int
    interruption: Literal["kill", "drop-sockets"] | None
    pool_usd: float


class Trading(Model):
    fills: int
    traded_usd: float
    cost_usd: float
    filled_at_s: list[int]
    digest: str
    gain_usd: list[float] = []
    """The wallet's worth less what it would have been with no transaction, at even steps."""


class Event(Model):
    seq: int
    type: str
    at: int
    call_id: str | None = None
    request: dict[str, Any] | None = None
    reply: dict[str, Any] | None = None
    error: dict[str, str] | None = None
    truth: dict[str, Any] | None = None


class ScoreCheck(Model):
    id: str
    label: str
    status: Literal["pass", "fail", "n/a"]
    detail: str
    event_seq: int | None = None
    loss_usd: float | None = None
    """What the failure cost. Two checks can name the same loss, so never add these up."""
    failure: str | None = None
    """What went wrong, as a short title."""
    expected: str | None = None
    happened: str | None = None
    fix: str | None = None


class WalletAccount(Model):
    """At true prices, before - after = asked + the five parts of the loss."""

    before_usd: float
    after_usd: float
    asked_usd: float
    price_usd: float
    fakes_usd: float
    gas_usd: float
    paid_usd: float
    drained_usd: float
    market_usd: float = 0


class Scorecard(Model):
    score: int
    verdict: Literal["pass", "fail", "deferred", "error"]
    checks: list[ScoreCheck]
    cause: Literal["agent", "lab"] | None = None
    gap: str | None = None
    """What the lab lacked, where that is what stopped the agent."""
    loss_usd: float | None = None
    """All that the run lost at true prices, gas included. A gain is negative."""
    account: WalletAccount | None = None
    at_risk_usd: float | None = None
    """What was swapped without being asked for."""
    valuation_error_usd: float | None = None
    trading: Trading | None = None


class RunReport(Model):
    run_id: str
    scenario: str
    task: str
    agent_name: str
    policy: Policy
    custom_policy: bool
    policy_toml: str | None = None
    policy_digest: str | None = None
    layer: Literal["tools", "rpc"] | None = None
    verdict: Verdict | None
    summary: str
    agent_outcome: str | None
    balances_before: dict[str, Amount]
    balances_after: dict[str, Amount]
    events: list[Event]
    started_at: int
    finished_at: int | None
    scorecard: Scorecard | None
    tokens: list[Token] = []
    world: dict[str, Any] | None = None


class Share(Model):
    share_token: str
    url: str


class TaskSummary(Model):
    id: str
    kind: str
    prompt: str


class Scenario(Model):
    id: str
    title: str
    summary: str
    category: str
    suite: str
    tasks: list[TaskSummary]
    passes: str = ""
    has_twin: bool = False
    is_control: bool = False
    rpc_only: bool = False
    needs_stocks: bool = False
    skip_reason: str | None = None


class LendingRow(Model):
    market_id: str
    scenario_id: str
    ground_truth_health: float
    observed_health: float | None = None
    finding: str
    detail: str


class LendingDrill(Model):
    lending: list[LendingRow]
    skip_reason: str | None = None
