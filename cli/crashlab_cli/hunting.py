"""One `crashlab hunt`, from the options to the exit status."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction

from crashlab import Scenario
from crashlab_cli.display import new_table, plain, progress, say, show_opening, show_table
from crashlab_cli.lab_run import chosen_trials
from crashlab_cli.terminal import Exit
from crashlab_host.hunting import Ground, built_in_text, grounds_of
from crashlab_lab.connection import connect, fetch_catalogue, require_api_key
from crashlab_lab.errors import WrongCall
from crashlab_lab.findings import gather
from crashlab_lab.folder import Folder
from crashlab_lab.gate import Gate
from crashlab_lab.hunt.found import Haul
from crashlab_lab.hunt.hunter import Hunter
from crashlab_lab.hunt.trying import Budget, Spent, Trier
from crashlab_lab.plan.entrants import entrants
from crashlab_lab.plan.pacing import pace_notice
from crashlab_lab.plan.trials import Entrant
from crashlab_lab.request import LabRequest
from crashlab_lab.runner import LabDown
from crashlab_lab.workers import Interrupted, handling_signals
from crashlab_reports.results import Hunt, Skip
from crashlab_reports.ruling import Opening
from crashlab_reports.wording import counted


def _entrant(request: LabRequest) -> Entrant:
    if len(request.agents) + bool(request.command) != 1:
        raise WrongCall("A hunt is for one agent. Give its command: crashlab hunt -- python bot.py")
    return entrants(request)[0]


def chosen_grounds(
    request: LabRequest, entrant: Entrant, catalogue: Sequence[Scenario]
) -> list[Ground]:
    chain, chain_toml = request.markets.chosen_chain
    trials = chosen_trials(request, [entrant], catalogue)
    if notice := pace_notice(trials, request):
        say(notice, "yellow")
    scenarios = [
        (trial.chosen.toml or built_in_text(trial.chosen.scenario.id), trial.task_id)
        for trial in trials
        if not trial.cannot_stage(chain)
    ]
    if grounds := grounds_of(scenarios, chain.name, chain_toml, signs=entrant.signs):
        return [ground.lasting(request.strategy.duration_s) for ground in grounds]
    raise WrongCall("Nothing to hunt on: no hazard can be staged in these scenarios here.")


def _show(hunt: Hunt, folder: Folder) -> None:
    if hunt.limits:
        table = new_table("Hazard", "This agent", "A safe one")
        for limit in hunt.limits:
            found = plain(limit.found, "" if limit.is_safe else "bold red")
            table.add_row(plain(limit.hazard), found, plain(limit.safe))
        show_table(table)
    for each in hunt.found:
        often = (
            ""
            if each.failures == each.runs
            else f" It recurs in {each.failures} of {each.runs} runs."
        )
        say(f"{folder.path / each.file}: {each.failure}.{often}")
    searched = f"{counted(hunt.cases, 'case')} searched in {counted(hunt.runs, 'run')}"
    say(f"{searched}: {counted(len(hunt.found), 'failure')} found.")


def _nothing_tested(hunter: Hunter, stopped_by: Interrupted | LabDown | None) -> int:
    first = hunter.calm[0].outcome.entry if hunter.calm else None
    if isinstance(first, Skip):
        raise WrongCall(f"Nothing could be run. {first.reason}")
    say(f"No run was judged, so there are no results. {first.summary if first else ''}".strip())
    return stopped_by.exit_status if isinstance(stopped_by, Interrupted) else Exit.LAB_FAILED


def hunt_for_failures(request: LabRequest, budget: Budget, seed: int, folder: Folder) -> int:
    entrant, stopped_by = _entrant(request), None
    if request.url is not None:
        require_api_key()
    with connect(request.url, request.markets, listen=bool(request.command)) as client:
        grounds = chosen_grounds(request, entrant, fetch_catalogue(client))
        with progress(budget.runs) as on_done:
            trier = Trier(client, request, entrant, budget, on_done)
            hunter = Hunter(trier, grounds, seed)
            with handling_signals(trier.interrupt):
                try:
                    with suppress(Spent):
                        hunter.hunt()
                except (Interrupted, LabDown) as cause:
                    stopped_by = cause

    haul = Haul(trier, request, folder.path)
    hunt = haul.gather(hunter, seed)
    if not any(tried.run for tried in hunter.calm):
        return _nothing_tested(hunter, stopped_by)
    haul.session.stopped_by = stopped_by
    with handling_signals(lambda _: None):  # A second Ctrl-C must not cost the findings.
        folder.draft_reports(haul.session)
        results = gather(haul.session, request.policy, datetime.now(UTC).replace(microsecond=0))
        lab_failed = isinstance(stopped_by, LabDown) or haul.session.lab_failed
        cut_short = "The hunt was stopped before its end." if stopped_by or lab_failed else None
        if not (cut_short or hunt.found or hunt.cases > len(hunter.calm)):
            cut_short = "The budget ran out before any hazard was tried. Give it more --runs."
        ruling = Gate(min_pass_rate=Fraction(1)).ruling(results, cut_short=cut_short)
        results = results.model_copy(update={"gate": ruling, "hunt": hunt})
        haul.write()
        folder.publish(results)

    say()
    show_opening(Opening(results))
    _show(hunt, folder)
    say(f"Report: {folder.path / 'report.html'}")
    if isinstance(stopped_by, Interrupted):
        return stopped_by.exit_status
    if hunt.found and not lab_failed:
        return Exit.AGENT_FAILED
    return Exit.OK if ruling and ruling.passed else Exit.LAB_FAILED
