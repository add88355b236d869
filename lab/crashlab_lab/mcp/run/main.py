"""One `crashlab mcp run`, from the options to the score."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from threading import Thread

from crashlab import Client, Run, RunOptions, RunReport
from crashlab_evm.profiles import Profile
from crashlab_kit.text import printable
from crashlab_lab.connection import chain_options, connect, fetch_catalogue, require_api_key
from crashlab_lab.errors import WrongCall
from crashlab_lab.mcp.run.runner import run_variables
from crashlab_lab.mcp.run.served_run import ServedRun, score_text
from crashlab_lab.mcp.run.server import serve
from crashlab_lab.plan.selection import choose_scenarios, read_named, require_known
from crashlab_lab.plan.trials import why_not
from crashlab_lab.play.notes import note_mcp_session
from crashlab_market.settings import MarketSettings


def _announce(report: RunReport) -> None:
    """For the client's log, in case the model does not pass the score on."""
    print(printable(score_text(report)), file=sys.stderr, flush=True)


def _serve_until_stopped(run: ServedRun) -> None:
    """In a thread, since a read of standard input cannot be cancelled when a signal comes."""
    served = Future[None]()

    def work() -> None:
        try:
            served.set_result(asyncio.run(serve(run)))
        except Exception as error:
            served.set_exception(error)

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    Thread(target=work, daemon=True).start()
    served.result()


def _opener(client: Client, name: str, options: RunOptions, chain: Profile) -> Callable[[], Run]:
    """A mistake in the options stops the server now, and does not wait for the model."""
    chosen, *others = choose_scenarios(fetch_catalogue(client), [], read_named([name]))
    if others:
        raise WrongCall(f"{name} holds several scenarios, and a server has one run. Name one file.")
    scenario = chosen.scenario
    if task := options.get("task"):
        require_known("task", [task], [each.id for each in scenario.tasks])
    if options.get("twin") and not scenario.has_twin:
        raise WrongCall(f"{scenario.id} has no twin.")
    if reason := why_not(scenario, chain):
        raise WrongCall(f"{scenario.id} cannot be run. {reason}")
    options = options | RunOptions(scenario_toml=chosen.toml)
    return partial(client.create_run, None if chosen.toml else scenario.id, **options)


def serve_run(scenario: str, options: RunOptions, url: str | None, markets: MarketSettings) -> None:
    if variables := run_variables():
        # `crashlab run` started the client. The run is that lab's to choose, and to end.
        os.environ.update(variables)
        note_mcp_session(variables.get("CRASHLAB_SITES_FILE"))
        with Client(variables["CRASHLAB_RUN_TOKEN"]) as client:
            return _serve_until_stopped(ServedRun(client.create_run, _announce))

    if url is not None:
        require_api_key()
    options = options | chain_options(markets)
    with connect(url, markets) as client:
        run = ServedRun(_opener(client, scenario, options, markets.profile), _announce)
        try:
            return _serve_until_stopped(run)
        finally:
            run.leave()
