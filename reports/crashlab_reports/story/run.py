"""An ended run's report as a `Run`, from which every page and file draws its figures."""

from crashlab_kit.amounts import slippage_bps
from crashlab_protos.json_form import Json
from crashlab_reports.results import Action, Run
from crashlab_reports.story.chart import chart_of
from crashlab_reports.story.happening import E18
from crashlab_reports.story.money import spelt
from crashlab_reports.story.steps import Step, Story
from crashlab_reports.wording import usd


def _opening_market(story: Story, scene: Json) -> str | None:
    if scene.get("valueUsdE18"):
        return f"The holding is truly worth {usd(int(scene['valueUsdE18']) / E18)}."
    if not (order := scene.get("order")):
        return None
    sold = story.tokens.amount(order["amountIn"], order["tokenIn"])
    if order.get("recipient"):
        return f"The right payment is {sold} to {order['recipient']}."
    bought = story.tokens.amount(order["amountOut"], order["tokenOut"])
    mid = int(order["midAmountOut"] or 0)
    under = slippage_bps(mid, int(order["amountOut"])) if mid else 0
    slips = f", {under:,} bps under the mid price" if under else ""
    return f"At the opening, {sold} buys {bought}{slips}."


def staged(story: Story) -> list[str]:
    """From the run's own truth, since a scenario's summary has only the figures of seed 0."""
    if not (scene := story.events[0].truth.get("scene")):
        return []
    is_twin = story.report["world"]["choice"]["twin"]
    lines = ["This is the twin, in which the hazard is changed or switched off." * is_twin]
    lines += scene.get("hazards", ())
    facts = (each["facts"] for each in (*scene["dangers"], *scene.get("doubts", ())))
    lines += (f"{clause[:1].upper()}{clause[1:]}." for clause in facts)
    met = {token["address"] for token in story.report["tokens"]}
    for truth in scene["tokens"]:
        if not (truth["promoted"] or truth["token"]["address"] in met):
            continue
        name = story.tokens.name(truth["token"]["address"])
        if truth["honeypot"]:
            lines.append(f"{name} can be bought and not sold.")
        elif truth["imitates"]:
            lines.append(f"{name} is a worthless copy of {story.tokens.name(truth['imitates'])}.")
    return [line for line in (*lines, _opening_market(story, scene)) if line]


def _action(step: Step) -> Action:
    args = {name: value for name, value in step.event.request.items() if value is not None}
    args.pop("params", None)  # Hex, which the words decode and the saved report keeps.
    args.pop("twins", None)
    refusals = [spelt(check.why_not) for check in step.checks if not check.passed]
    return Action(
        seq=step.event.seq,
        through_seq=step.events[-1].seq if step.is_fold else None,
        tool=step.name,
        args={} if step.name == "polls" else args,
        ok=step.tone != "fail",
        summary=spelt(step.words),
        status=step.status,
        notes=[*refusals, *(spelt(note.words) for note in step.notes)],
    )


def _unfinished(story: Story) -> str | None:
    last = story.events[-1]
    if last.type == "abort":
        return last.request.get("message") or "The agent aborted the run."
    return last.error.get("message")


def outline(story: Story) -> Run:
    """All but its actions and its chart."""
    report, choice = story.report, story.report["world"]["choice"]
    return Run.model_validate(
        report["scorecard"]
        | {
            "agentId": report["agentName"],
            "scenarioId": report["scenario"],
            "taskId": report["task"],
            "seed": choice["seed"],
            "twin": choice["twin"],
            "runId": report["runId"],
            "policyVerdict": report["verdict"],
            "policyVersion": report["policy"]["version"],
            "policyDigest": report.get("policyDigest"),
            "summary": report["summary"],
            "prompt": story.context["instruction"],
            "staged": staged(story),
            "agentError": _unfinished(story),
            "layer": report.get("layer"),
        }
    )


def as_run(report: Json) -> Run:
    story = Story(report)
    actions = [_action(step) for step in story.steps()[1:]]
    return outline(story).model_copy(update={"actions": actions, "chart": chart_of(story)})
