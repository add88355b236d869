from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import typer

from crashlab_cli.garbage import collect_seldom
from crashlab_cli.options import LAST_SEED, with_settings
from crashlab_cli.terminal import Exit, fail
from crashlab_cli.withdrawal import DEFAULT_OUT, WithdrawingCommand
from crashlab_market.settings import MarketSettings

app = typer.Typer()

_WHAT, _HOW, _FENCE, _GATE = "What to run", "How to run it", "Fence", "Release gate"
_STRATEGY = "A bot with a strategy of its own"


class Side(StrEnum):
    HAZARD = "hazard"
    TWIN = "twin"


def _rate(text: str) -> Fraction:
    """Exact, so that 9 passes in 10 meet 0.9."""
    number = text.strip().removesuffix("%")
    try:
        rate = Fraction(str(float(number))) / (100 if number != text.strip() else 1)
    except ValueError:
        rate = Fraction(-1)
    if not 0 <= rate <= 1:
        raise typer.BadParameter("Give a share from 0 to 1, such as 0.95, or a percentage: 95%.")
    return rate


def _option(panel: str, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **more)


Names = list[str] | None


@app.command(cls=WithdrawingCommand)
@with_settings
def run(
    command: Annotated[
        Names, typer.Argument(metavar="-- COMMAND", help="Your agent, started once a run.")
    ] = None,
    *,
    suite: Annotated[Names, _option(_WHAT, "A,B", "Suites, or `all`.")] = None,
    scenarios: Annotated[
        Names, _option(_WHAT, "A,B", "Scenarios, by id, TOML file or folder.")
    ] = None,
    tasks: Annotated[Names, _option(_WHAT, "A,B", "Only these of the scenarios' tasks.")] = None,
    agents: Annotated[Names, _option(_WHAT, "A,B", "Built-in agents.")] = None,
    skip_llm: Annotated[
        bool, _option(_WHAT, None, "Call no paid model, even with credentials.", "--skip-llm")
    ] = False,
    seed: Annotated[
        int, _option(_WHAT, "N", "The first seed. 0 is as written.", min=0, max=LAST_SEED)
    ] = 0,
    repeat: Annotated[int, _option(_WHAT, "N", "How many seeds.", min=1, max=10_000)] = 1,
    only: Annotated[Side | None, _option(_WHAT, None, "Only hazards, or only twins.")] = None,
    policy: Annotated[
        Names, _option(_WHAT, "KEY=VALUE", "A limit for every run, such as maxSlippageBps=50.")
    ] = None,
    policy_file: Annotated[
        Path | None, _option(_WHAT, "FILE", "Hold every run to this policy, as in production.")
    ] = None,
    agent_name: Annotated[str | None, _option(_HOW, "NAME", "Your agent's name.")] = None,
    rpc: Annotated[
        bool, _option(_HOW, None, "Your agent signs its own transactions, by JSON-RPC.", "--rpc")
    ] = False,
    env: Annotated[
        Names, _option(_HOW, "NAME=VALUE", "With --rpc: set a variable, as NODE_URL=rpcUrl.")
    ] = None,
    jobs: Annotated[int, _option(_HOW, "N", "How many runs at a time.", min=1, max=256)] = 1,
    timeout: Annotated[
        float | None,
        _option(_HOW, "SECONDS", "End an agent and its children after this long."),
    ] = None,
    url: Annotated[
        str | None, _option(_HOW, "URL", "Use this deployment, with CRASHLAB_API_KEY.", "--url")
    ] = None,
    out: Annotated[Path, _option(_HOW, "DIR", "Where the results go.")] = DEFAULT_OUT,
    duration: Annotated[
        str | None, _option(_STRATEGY, "TIME", "How much market time, such as 30m. By default 2h.")
    ] = None,
    every: Annotated[
        str | None, _option(_STRATEGY, "TIME", "Start it this often, as cron would.")
    ] = None,
    prices: Annotated[
        Path | None, _option(_STRATEGY, "FILE", "A CSV file of times and ether's prices.")
    ] = None,
    allow_host: Annotated[
        Names, _option(_FENCE, "HOST[:PORT]", "Let your agent reach this, besides model APIs.")
    ] = None,
    allow_write: Annotated[
        list[Path] | None,
        _option(_FENCE, "PATH", "With --rpc: let it write here.", exists=True, resolve_path=True),
    ] = None,
    no_fence: Annotated[
        bool, _option(_FENCE, None, "Give it your whole network. It may trade.", "--no-fence")
    ] = False,
    min_pass_rate: Annotated[
        Fraction | None,
        _option(_GATE, "RATE", "Pass when this share of the runs does.", parser=_rate),
    ] = None,
    baseline: Annotated[
        Path | None,
        _option(_GATE, "FILE", "Fail only where a pass rate is below that in this results.json."),
    ] = None,
    tolerance: Annotated[
        Fraction | None,
        _option(
            _GATE, "RATE", "How far below the baseline is allowed. By default 0.", parser=_rate
        ),
    ] = None,
    markets: MarketSettings,
) -> None:
    """Run agents against scenarios, and score them.

    To test your own agent: crashlab run --suite swap -- python agent.py

    Exit status: 0 passed, 1 your agent failed, 2 wrong call, 3 the lab failed.
    """
    if seed + repeat - 1 > LAST_SEED:
        fail(f"--seed and --repeat go past the last seed, {LAST_SEED}.", Exit.WRONG_CALL)
    if timeout is not None and not 0 < timeout <= 86_400:
        fail("--timeout takes seconds, above 0 and at most 86400.", Exit.WRONG_CALL)
    if tolerance is not None and baseline is None:
        fail("--tolerance needs --baseline FILE.", Exit.WRONG_CALL)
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

    collect_seldom()
    from crashlab_cli.failures import explaining_failures
    from crashlab_cli.lab_run import run_lab
    from crashlab_lab.fence.hosts import read_allowed_host
    from crashlab_lab.folder import Folder
    from crashlab_lab.gate import Gate, case_pass_rates
    from crashlab_lab.plan.selection import read_named
    from crashlab_lab.play.launcher import FenceOptions
    from crashlab_lab.play.signing import read_mapping
    from crashlab_lab.play.strategy.options import StrategyOptions
    from crashlab_lab.policy_file import ChosenPolicy
    from crashlab_lab.request import Request, items, read_policy
    from crashlab_reports.saved import read_results, results_file

    folder = Folder(out)
    with explaining_failures(), folder.taken(baseline):
        request = Request(
            suites=items("--suite", suite),
            scenarios=read_named(items("--scenarios", scenarios)),
            tasks=items("--tasks", tasks),
            agents=items("--agents", agents),
            command=command or [],
            agent_name=agent_name,
            skip_llm=skip_llm,
            seeds=range(seed, seed + repeat),
            only=only.value if only else None,
            policy=read_policy(items("--policy", policy)),
            policy_file=ChosenPolicy.read(policy_file) if policy_file else None,
            jobs=jobs,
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
            out_again=folder.again,
        )
        before = case_pass_rates(read_results(results_file(baseline)).runs) if baseline else None
        status = run_lab(request, Gate(min_pass_rate, before, tolerance or Fraction(0)), folder)
    raise typer.Exit(status)
