"""Playing a bot that signs its own transactions, and knows nothing of the lab."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from crashlab import Client, Run, RunOptions, RunReport
from crashlab_kit.text import quoted
from crashlab_lab.errors import WrongCall
from crashlab_lab.masking import Mask, Secret
from crashlab_lab.plan.selection import require_known
from crashlab_lab.play.launcher import Ending, Launcher
from crashlab_lab.play.players import Played
from crashlab_lab.play.preload import shifted_clock
from crashlab_lab.play.signatures import signed_by_others
from crashlab_lab.play.watchdog import Watchdog
from crashlab_lab.play.wrong_chain import wrong_chain

TRADING_TASKS = ("swap", "buy", "sell", "pay", "wrap", "strategy")
"""A valuation needs an answer, which an exit status cannot give."""

_VALUES = (
    "rpcUrl",
    "wsUrl",
    "privateKey",
    "task",
    "wallet",
    "chainId",
    "router",
    "tokenIn",
    "tokenOut",
    "amountIn",
    "recipient",
)
_ALWAYS = {
    "CRASHLAB_RPC_URL": "rpcUrl",
    "CRASHLAB_PRIVATE_KEY": "privateKey",
    "CRASHLAB_TASK": "task",
    # The names that most bots read. An inherited value is likely a real node or a real key.
    "RPC_URL": "rpcUrl",
    "ETH_RPC_URL": "rpcUrl",
    "WS_URL": "wsUrl",
    "PRIVATE_KEY": "privateKey",
}


def read_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """The values of --env: for each of the bot's variables, what goes into it."""
    mapping = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (equals and name.isascii() and name.isidentifier()):
            raise WrongCall(f"--env takes NAME=VALUE, such as NODE_URL=rpcUrl; got {quoted(name)}.")
        if value not in _VALUES and len(value) > max(map(len, _VALUES)) + 2:
            # Not echoed, since it may be a real key.
            raise WrongCall(f"--env {name}= takes one of these words: {', '.join(_VALUES)}.")
        require_known("--env value", [value], _VALUES)
        mapping[name] = value
    return mapping


def secrets_of(run: Run) -> list[Secret]:
    return [("private key", run.private_key or "")]


@dataclass(frozen=True)
class SigningPlayer:
    """Starts a program with a new key and its run's RPC URL. Exit status 0 finishes the run."""

    launcher: Launcher
    mapping: Mapping[str, str]

    def play(
        self, client: Client, scenario: str | None, options: RunOptions, watchdog: Watchdog
    ) -> Played:
        run = self.open(client, scenario, options)
        variables = self.variables(run, run.rpc_url or "")
        if self.launcher.sets_clock:
            variables |= shifted_clock(run.context.opened_at_s, run.context.chain.block_seconds)
        ending = self.launcher.launch(client, run, watchdog, variables, secrets_of(run))
        return self.ended(run, ending, run.finish)

    def open(self, client: Client, scenario: str | None, options: RunOptions) -> Run:
        options = options | RunOptions(layer="rpc")
        if not self.launcher.sets_clock:
            options["opens_at_s"] = int(time.time())
        return client.create_run(scenario, **options)

    def variables(self, run: Run, rpc_url: str) -> dict[str, str]:
        context, private_key = run.context, run.private_key or ""
        values = {
            "rpcUrl": rpc_url,
            "wsUrl": rpc_url.replace("http", "ws", 1),
            "privateKey": private_key,
            "task": context.model_dump_json(),
            "wallet": context.wallet,
            "chainId": str(context.chain.id),
            "router": context.router,
            "tokenIn": context.token_in.address,
            "tokenOut": context.token_out.address if context.token_out else "",
            "amountIn": str(context.amount_in or ""),
            "recipient": context.task.recipient or "",
        }
        return {name: values[value] for name, value in (_ALWAYS | dict(self.mapping)).items()}

    def ended(self, run: Run, ending: Ending, finish: Callable[[], RunReport]) -> Played:
        context = run.context
        mask = Mask(signed_by_others(f"{ending.output} {ending.error}", context.wallet))
        report = run.abort(mask(ending.error)) if ending.error else finish()
        gap = wrong_chain(ending.output or "", report, context.chain.id) if ending.error else None
        return replace(Played.by_command(report, ending), gap=gap).masked(mask)
