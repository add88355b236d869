"""What a `crashlab run` was asked to do, and the same words back for one of its runs."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from pydantic.alias_generators import to_camel, to_snake

from crashlab import Policy
from crashlab_kit.errors import ServiceError
from crashlab_kit.text import quoted
from crashlab_lab.connection import chosen_chain, chosen_market
from crashlab_lab.env_files import env_files, read_env_files
from crashlab_lab.errors import WrongCall
from crashlab_lab.masking import Mask
from crashlab_lab.plan.selection import ChosenScenario, require_known
from crashlab_lab.plan.trials import HazardOrTwin, Trial
from crashlab_lab.play.copy import bot_folders
from crashlab_lab.play.launcher import FenceOptions
from crashlab_lab.play.strategy.options import StrategyOptions
from crashlab_lab.policy_file import ChosenPolicy
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1.tools_pb2 import PolicyOverrides
from crashlab_runs.limits import run_policy

_LIMITS = [to_camel(name) for name in Policy.model_fields if name != "version"]
_MAX_DIGITS = 78


def items(option: str, values: Sequence[str] | None) -> list[str]:
    """An option's values, whether it was repeated or given a list with commas."""
    parts = (part.strip() for value in values or () for part in value.split(","))
    found = list(dict.fromkeys(filter(None, parts)))
    if values and not found:  # As from an unset variable. The default would test something else.
        raise WrongCall(f"{option} is empty.")
    return found


def _require_in_bounds(policy: Mapping[str, int | str]) -> None:
    """Now, since the first run may be opened long after the command starts."""
    try:
        run_policy(ParseDict(dict(policy), PolicyOverrides()))
    except ServiceError as error:
        raise WrongCall(f"--policy {error.message.removeprefix('policy.')}") from error
    except ParseError as error:
        raise WrongCall("--policy has a number far beyond its limit's bounds.") from error


def read_policy(pairs: Sequence[str]) -> dict[str, int | str]:
    policy: dict[str, int | str] = {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        limit = to_camel(to_snake(key))
        require_known("limit", [limit], _LIMITS)
        if not (value.isascii() and value.isdecimal() and len(value) <= _MAX_DIGITS):
            raise WrongCall(f"--policy {limit}= takes a whole number; got {quoted(value)}.")
        policy[limit] = str(int(value)) if limit == "spendCap" else int(value)
    if policy:
        _require_in_bounds(policy)
    return policy


def _shell_word(word: str) -> str:
    """Quoted so that it survives being printed on one line, and pasted."""
    if word.isprintable():
        return shlex.quote(word)
    plain = set(range(32, 127)) - set(b"'\\")
    spelt = (chr(byte) if byte in plain else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(spelt)}'"


@dataclass(frozen=True)
class LabRequest:
    suites: Sequence[str]
    scenarios: Sequence[str | ChosenScenario]
    tasks: Sequence[str]
    agents: Sequence[str]
    command: Sequence[str]
    agent_name: str | None
    skip_llm: bool
    seeds: range
    only: HazardOrTwin | None
    policy: Mapping[str, int | str]
    jobs: int
    timeout_s: float | None
    url: str | None
    markets: MarketSettings
    policy_file: ChosenPolicy | None = None
    rpc: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    fence: FenceOptions = field(default_factory=FenceOptions)
    strategy: StrategyOptions = field(default_factory=StrategyOptions)
    out_again: Path | None = None
    """Where a reproduction puts its results, so that they do not replace this run's."""

    @cached_property
    def _variables(self) -> list[tuple[str, str]]:
        files = env_files(bot_folders(self.command), self.command) if self.command else ()
        return [*os.environ.items(), *read_env_files(files)]

    @property
    def settings(self) -> dict[str, str]:
        """The variables as the command is likely to see them, once it has loaded its `.env`."""
        return dict(reversed(self._variables))

    @cached_property
    def mask(self) -> Mask:
        return Mask.of(self._variables, self.command)

    def reproduction(self, trial: Trial, world: Mapping[str, Any] | None = None) -> str:
        """The command that makes this one run again, at the same block if it was on a fork."""
        fork = (world or {}).get("fork") or {}
        block = fork.get("blockNumber", self.markets.fork_block) if self.markets.fork_url else None
        scenario = trial.chosen.scenario
        options = [
            ("--out", self.out_again),
            ("--scenarios", trial.chosen.argument),
            ("--tasks", trial.task_id if len(scenario.tasks) > 1 else None),
            ("--seed", trial.seed or None),
            ("--only", ("twin" if trial.twin else "hazard") if scenario.has_twin else None),
            *(("--policy", f"{limit}={value}") for limit, value in self.policy.items()),
            ("--policy-file", self.policy_file and self.policy_file.path),
            ("--timeout", self.timeout_s and f"{self.timeout_s:g}"),
            ("--url", self.url),
            ("--chain", chosen_chain(self.markets)),
            ("--market", chosen_market(self.markets)),
            ("--fork-block", block),
        ]
        words = [_shell_word(str(w)) for option in options if option[1] is not None for w in option]
        words += map(_shell_word, self.strategy.arguments if trial.strategist else ())
        if self.markets.fork_url:  # Such a URL often holds a key, so it is never written down.
            words.append('--fork-url "$CRASHLAB_FORK_URL"')
        return " ".join(["crashlab run", *words, *map(_shell_word, trial.entrant.arguments)])
