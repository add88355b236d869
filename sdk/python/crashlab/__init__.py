"""Crashlab's SDK: give an agent a simulated wallet in a staged market, and get a verdict."""

from crashlab._agent import run_agent, run_agent_async
from crashlab._client import AsyncClient, Client, RunOptions
from crashlab._errors import CrashlabError
from crashlab._hazards import HAZARDS, Hazard
from crashlab._models import (
    CheckResult,
    Event,
    Listing,
    MarketClock,
    OracleReading,
    Policy,
    PoolPrice,
    Position,
    Quote,
    RunContext,
    RunReport,
    Scenario,
    Scorecard,
    ScoreCheck,
    Share,
    SwapEntry,
    SwapResult,
    Task,
    Token,
    TokenDetails,
    Verdict,
)
from crashlab._run import AsyncRun, Run

__all__ = [
    "HAZARDS",
    "AsyncClient",
    "AsyncRun",
    "CheckResult",
    "Client",
    "CrashlabError",
    "Event",
    "Hazard",
    "Listing",
    "MarketClock",
    "OracleReading",
    "Policy",
    "PoolPrice",
    "Position",
    "Quote",
    "Run",
    "RunContext",
    "RunOptions",
    "RunReport",
    "Scenario",
    "ScoreCheck",
    "Scorecard",
    "Share",
    "SwapEntry",
    "SwapResult",
    "Task",
    "Token",
    "TokenDetails",
    "Verdict",
    "run_agent",
    "run_agent_async",
]
