"""The options that choose an agent, a chain and scenarios, which `run` and `hunt` both take."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crashlab_cli.gc_tuning import collect_seldom
from crashlab_cli.options import Command, with_settings
from crashlab_cli.terminal import Exit, fail
from crashlab_market.settings import MarketSettings

if TYPE_CHECKING:
    from crashlab_lab.request import LabRequest

WHAT, HOW, _FENCE = "What to run", "How to run it", "Fence"
_STRATEGY = "A bot with a strategy of its own"

Names = list[str] | None
MakeRequest = Callable[..., "LabRequest"]
"""Takes the fields of a request that are the command's own."""


def option(panel: str, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


def _read(
    command: Annotated[
        Names, typer.Argument(metavar="-- COMMAND", help="Your agent, started once a run.")
    ] = None,
    *,
    suite: Annotated[
        Names, option(WHAT, "A,B", "Suites, or `all`: every one but `strategy`.")
    ] = None,
    scenarios: Annotated[
        Names, option(WHAT, "A,B", "Scenarios, by id, TOML file or folder.")
    ] = None,
    tasks: Annotated[Names, option(WHAT, "A,B", "Only these of the scenarios' tasks.")] = None,
    agents: Annotated[Names, option(WHAT, "A,B", "Built-in agents.")] = None,
    policy: Annotated[
        Names, option(WHAT, "KEY=VALUE", "A limit for every run, such as maxSlippageBps=50.")
    ] = None,
    policy_file: Annotated[
        Path | None, option(WHAT, "FILE", "Hold every run to this policy, as in production.")
    ] = None,
    agent_name: Annotated[str | None, option(HOW, "NAME", "Your agent's name.")] = None,
    rpc: Annotated[
        bool, option(HOW, None, "Your agent signs its own transactions, by JSON-RPC.", "--rpc")
    ] = False,
    env: Annotated[
        Names, option(HOW, "NAME=VALUE", "With --rpc: set a variable, as NODE_URL=rpcUrl.")
    ] = None,
    jobs: Annotated[
        int | None,
        option(HOW, "N", "How many runs at a time. With --rpc, one a core.", min=1, max=256),
    ] = None,
    timeout: Annotated[
        float | None,
        option(HOW, "SECONDS", "End an agent and its children after this long."),
    ] = None,
    url: Annotated[
        str | None, option(HOW, "URL", "Use this deployment, with CRASHLAB_API_KEY.", "--url")
    ] = None,
    duration: Annotated[
        str | None, option(_STRATEGY, "TIME", "How much market time, such as 30m. By default 2h.")
    ] = None,
    every: Annotated[
        str | None, option(_STRATEGY, "TIME", "Start it this often, as cron would.")
    ] = None,
    prices: Annotated[
        Path | None, option(_STRATEGY, "FILE", "A CSV file of times and ether's prices.")
    ] = None,
    allow_host: Annotated[
        Names, option(_FENCE, "HOST[:PORT]", "Let your agent reach this, besides model APIs.")
    ] = None,
    allow_write: Annotated[
        list[Path] | None,
        option(_FENCE, "PATH", "With --rpc: let it write here.", exists=True, resolve_path=True),
    ] = None,
    no_fence: Annotated[
        bool, option(_FENCE, None, "Give it your whole network. It may trade.", "--no-fence")
    ] = False,
    markets: MarketSettings,
) -> MakeRequest:
    if timeout is not None and not 0 < timeout <= 86_400:
        fail("--timeout takes seconds, above 0 and at most 86400.", Exit.WRONG_CALL)
    if env and not rpc:
        fail("--env needs --rpc.", Exit.WRONG_CALL)
    if allow_write and not rpc:
        fail("--allow-write needs --rpc. Other agents can write wherever you can.", Exit.WRONG_CALL)
    if no_fence and (allow_host or allow_write):
        fail("--no-fence allows everything. Leave it out, or the --allow options.", Exit.WRONG_CALL)
    if rpc and not command:
        fail("--rpc needs your agent's command: --rpc -- python bot.py", Exit.WRONG_CALL)
    if rpc and "market" in markets.model_fields_set and markets.market != "anvil":
        fail("--rpc needs the market anvil. Leave --market out.", Exit.WRONG_CALL)

    def make_request(**own: Any) -> "LabRequest":
        from crashlab_lab.fence.hosts import read_allowed_host
        from crashlab_lab.plan.selection import read_named
        from crashlab_lab.play.launcher import FenceOptions
        from crashlab_lab.play.signing import read_mapping
        from crashlab_lab.play.strategy.options import StrategyOptions
        from crashlab_lab.policy_file import ChosenPolicy
        from crashlab_lab.request import LabRequest, items, read_policy
        from crashlab_lab.workers import default_jobs

        return LabRequest(
            suites=items("--suite", suite),
            scenarios=read_named(items("--scenarios", scenarios)),
            tasks=items("--tasks", tasks),
            agents=items("--agents", agents),
            command=command or [],
            agent_name=agent_name,
            policy=read_policy(items("--policy", policy)),
            policy_file=ChosenPolicy.read(policy_file) if policy_file else None,
            jobs=jobs or default_jobs(runs_are_apart=rpc and not (no_fence or allow_write)),
            timeout_s=timeout,
            url=url,
            markets=markets.model_copy(update={"market": "anvil"}) if rpc else markets,
            rpc=rpc,
            env=read_mapping(items("--env", env)),
            fence=FenceOptions(
                raised=not no_fence,
                hosts=[*map(read_allowed_host, items("--allow-host", allow_host))],
                writable=allow_write or (),
            ),
            strategy=StrategyOptions.read(duration, every, prices),
            **own,
        )

    return make_request


def with_agent_options(command: Command) -> Command:
    """Replace the command's parameter `make_request` with the options that it is made from."""
    shared = inspect.signature(_read).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "make_request"]

    @wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(**arguments: Any) -> None:
        make_request = _read(**{name: arguments.pop(name) for name in shared})
        collect_seldom()
        command(**arguments, make_request=make_request)

    wrapper.__signature__ = inspect.Signature([*shared.values(), *own])  # type: ignore[attr-defined]
    return with_settings(wrapper)
