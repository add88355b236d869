"""One `crashlab run`, from the options to the exit status."""

from collections.abc import Sequence
from datetime import UTC, datetime

from crashlab import Client, Scenario
from crashlab_cli.display import progress, say, show_results
from crashlab_cli.terminal import Exit
from crashlab_lab.connection import connect, fetch_catalogue, require_api_key
from crashlab_lab.errors import WrongCall
from crashlab_lab.findings import coverage, gather, with_lending
from crashlab_lab.folder import Folder
from crashlab_lab.gate import AgentCase, Gate, with_optional_marked
from crashlab_lab.plan.entrants import entrants
from crashlab_lab.plan.pacing import pace_notice
from crashlab_lab.plan.selection import choose_scenarios, require_known, suites_of
from crashlab_lab.plan.trials import NEEDS_RPC, Entrant, Trial, plan, why_not
from crashlab_lab.request import LabRequest
from crashlab_lab.runner import Runner, Session
from crashlab_lab.workers import Interrupted, handling_signals
from crashlab_reports.results import Results
from crashlab_reports.ruling import Opening


def _default_scenarios(request: LabRequest, catalogue: Sequence[Scenario]) -> list[str]:
    """Nearly every agent can swap, so a command is given all the swaps that its layer can run."""
    return [
        scenario.id
        for scenario in catalogue
        if not why_not(scenario, signs=request.rpc)
        and (not request.command or all(task.kind == "swap" for task in scenario.tasks))
    ]


def chosen_trials(
    request: LabRequest, agents: Sequence[Entrant], catalogue: Sequence[Scenario]
) -> list[Trial]:
    chosen = request.suites or request.scenarios
    named = request.scenarios if chosen else _default_scenarios(request, catalogue)
    choices = choose_scenarios(catalogue, request.suites, named)
    tasks = {task.id: task for chosen in choices for task in chosen.scenario.tasks}
    require_known("task", request.tasks, tasks)
    if request.only == "twin" and not any(chosen.scenario.has_twin for chosen in choices):
        raise WrongCall("Nothing to run: none of these scenarios has a twin.")
    trials = plan(agents, choices, request.tasks, request.seeds, request.only)
    playing = {trial.entrant.agent.id for trial in trials}
    if idle := [agent_id for agent_id in request.agents if agent_id not in playing]:
        say(f"{', '.join(idle)} can do none of these tasks. See `crashlab list`.", "yellow")
    if not trials and not request.rpc and all(chosen.scenario.rpc_only for chosen in choices):
        raise WrongCall(f"Nothing to run. {NEEDS_RPC}")
    if not trials:
        raise WrongCall("Nothing to run: no agent can do these tasks.")
    return with_optional_marked(trials, request)


def _require_overlap(gate: Gate, trials: Sequence[Trial]) -> None:
    """A baseline that shares nothing with the runs would let anything pass."""
    own = [trial for trial in trials if trial.entrant.agent.kind == "external"] or trials
    cases = (
        AgentCase(t.entrant.agent.id, t.chosen.scenario.id, t.task_id, t.twin)
        for t in own
        if not t.optional
    )
    if gate.baseline is not None and gate.baseline.keys().isdisjoint(cases):
        names = ", ".join(dict.fromkeys(case.agent_id for case in gate.baseline)) or "none"
        raise WrongCall(
            f"The baseline has no run of {own[0].entrant.agent.id} in these scenarios. "
            f"Its agents: {names}. Check --agent-name and --suite."
        )


def _cut_short(session: Session) -> str | None:
    if isinstance(session.stopped_by, Interrupted | WrongCall):
        return "The lab was stopped before it had made every run."
    return "The lab could not judge every run." if session.lab_failed else None


def _conclude(
    client: Client, session: Session, request: LabRequest, gate: Gate, folder: Folder, listed: int
) -> Results:
    folder.draft_reports(session)
    results = gather(session, request.policy, datetime.now(UTC).replace(microsecond=0))
    if isinstance(session.stopped_by, WrongCall) and not results.runs:
        raise session.stopped_by
    results = with_lending(results, client)
    results = results.model_copy(update={"coverage": coverage(session, listed)})
    ruling = gate.ruling(results, cut_short=_cut_short(session))
    results = results.model_copy(update={"gate": ruling})
    folder.publish(results)
    return results


def _exit_status(session: Session, results: Results) -> int:
    if isinstance(session.stopped_by, Interrupted):
        return session.stopped_by.exit_status
    if isinstance(session.stopped_by, WrongCall):
        raise session.stopped_by
    if session.lab_failed:
        return Exit.LAB_FAILED
    if all(run.lab_failed for run in results.runs):
        reason = results.runs[0].summary if results.runs else results.skipped[0].reason
        raise WrongCall(f"Nothing could be run. {reason}")
    if results.gate is None or results.gate.passed:
        return Exit.OK
    return Exit.AGENT_FAILED if Opening(results).passed is False else Exit.LAB_FAILED


def run_lab(request: LabRequest, gate: Gate, folder: Folder) -> int:
    agents = entrants(request)
    if request.url is not None:
        require_api_key()
    with connect(request.url, request.markets, listen=bool(request.command)) as client:
        catalogue = fetch_catalogue(client)
        trials = chosen_trials(request, agents, catalogue)
        _require_overlap(gate, trials)
        if notice := pace_notice(trials, request):
            say(notice, "yellow")
        with handling_signals(lambda _: None):  # A second Ctrl-C must not cost the results.
            with progress(len(trials)) as on_done:
                session = Runner(client, request).run(trials, on_done)
            results = _conclude(client, session, request, gate, folder, len(catalogue))

    if results.runs:
        show_results(results)
    if request.command and not (request.suites or request.scenarios):
        suites = suites_of(each for each in catalogue if not why_not(each, signs=request.rpc))
        say(f"These were the scenarios that swap. With --suite, choose from: {', '.join(suites)}.")
    say(f"Results: {folder.path / 'results.json'}")
    say(f"Report: {folder.path / 'report.html'}")
    return _exit_status(session, results)
