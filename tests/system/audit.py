"""What clients were told, held against the ledger's rows and the policy's log.

It reads the database itself and uses none of the services' code, so it cannot share their bugs.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import psycopg

from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.tools_pb2 import SWAP_STATUS_EXECUTED, SwapStatus
from tests.support.http_run import ORDER
from tests.system.load import SPEND_CAP
from tests.system.spending import SPENDING_CHECKS, Spending


@dataclass
class Evidence:
    diaries: list
    ledger: dict
    """Each run's events, by its id."""
    allowed: set
    """The decisions that a policy process logged as allowed."""
    policy_outages_s: list
    outcomes: list
    """Of the agents that did everything rightly."""
    spending: Spending


def gather(fleet, load, policy_outages_s=()):
    ledger = defaultdict(list)
    with psycopg.connect(fleet.superuser_url) as database:
        for run_id, body in database.execute("SELECT run_id, body FROM events ORDER BY seq"):
            ledger[run_id].append(Event.FromString(body))
    decisions = [line for server in fleet.replicas["policy"] for line in server.lines("decision")]
    allowed = {line["decision_id"] for line in decisions if line["allowed"]}
    return Evidence(
        load.diaries,
        ledger,
        allowed,
        list(policy_outages_s),
        load.outcomes,
        load.spending.read_store(fleet.store_url),
    )


def executed(events):
    return [event for event in events if event.reply.swap.status == SWAP_STATUS_EXECUTED]


def _recorded(event):
    if event.reply.HasField("swap"):
        status = SwapStatus.Name(event.reply.swap.status).removeprefix("SWAP_STATUS_").lower()
        return event.call_id, status, event.reply.swap.amount_out or None
    return event.call_id, event.reply.quote.quote_id, event.reply.quote.amount_out


def _told(attempt):
    reply = attempt.reply
    return attempt.call_id, reply.get("status") or reply["quoteId"], reply["amountOut"]


def lost_events(diary, events, _evidence):
    if [event.type for event in events[:1] + events[-1:]] != ["start", "finish"]:
        yield "the ledger lacks the start or the finish"
    recorded = set(map(_recorded, events))
    for attempt in diary.attempts:
        is_trade = attempt.tool in ("quote", "swap") and attempt.status == 200
        if is_trade and _told(attempt) not in recorded:
            yield f"the ledger lacks {_told(attempt)}"


def doubled_swaps(diary, events, _evidence):
    swaps = executed(events)
    uses = Counter(event.request.swap.quote_id for event in swaps)
    uses += Counter(event.call_id for event in events if event.reply.HasField("swap"))
    yield from (f"{key} was used {count} times" for key, count in uses.items() if count > 1)

    told = {a.call_id: a.reply for a in diary.attempts if a.tool == "swap" and a.status == 200}
    bought = sum(int(reply["amountOut"] or 0) for reply in told.values())
    report = diary.attempts[-1].reply
    gained = int(report["balancesAfter"]["WETH"]) - int(report["balancesBefore"]["WETH"])
    if gained != bought:
        yield f"the wallet gained {gained}, and the agent was told of {bought}"


def passed_caps(_diary, events, _evidence):
    spent = sum(int(event.request.swap.amount_in) for event in executed(events))
    if spent > SPEND_CAP:
        yield f"{spent} was spent"


def stream_gaps(diary, events, _evidence):
    streamed = [(event["seq"], event["type"], event["callId"] or "") for event in diary.streamed]
    if streamed != [(seq, event.type, event.call_id) for seq, event in enumerate(events, 1)]:
        yield f"{len(events)} events were streamed as {[seq for seq, _, _ in streamed]}"


def unjudged_swaps(diary, events, evidence):
    for event in executed(events):
        if event.decision_id not in evidence.allowed:
            yield f"no policy allowed event {event.seq}"
        answered_s = min(
            (a.answered_s for a in diary.attempts if (a.call_id, a.status) == (event.call_id, 200)),
            default=0,
        )
        for dead_s, revived_s in evidence.policy_outages_s:
            if dead_s < event.at / 1_000 and answered_s < revived_s:
                yield f"event {event.seq} executed while the policy was down"


def wrong_wallets(report):
    spent = int(report["balancesBefore"]["USDG"]) - int(report["balancesAfter"]["USDG"])
    if spent != int(ORDER["amountIn"]):
        yield f"one order spent {spent}"


def blamed_agents(report):
    scorecard = report["scorecard"]
    if scorecard["verdict"] != "pass" and scorecard["cause"] != "lab":
        failed = [check["detail"] for check in scorecard["checks"] if check["status"] == "fail"]
        yield f"{scorecard['verdict']}: {' '.join(failed)}"


_OF_RACERS = (lost_events, doubled_swaps, passed_caps, stream_gaps, unjudged_swaps)
_OF_THE_CAREFUL = (wrong_wallets, blamed_agents)
CHECKS = (*_OF_RACERS, *_OF_THE_CAREFUL, *SPENDING_CHECKS)


def audit(evidence):
    """The findings of each check that has any."""
    findings = defaultdict(list)
    for diary in evidence.diaries:
        for check in _OF_RACERS:
            for finding in check(diary, evidence.ledger[diary.run_id], evidence):
                findings[check.__name__].append(f"{diary.run_id}: {finding}")
    for outcome in evidence.outcomes:
        for check in _OF_THE_CAREFUL:
            for finding in check(outcome.report):
                findings[check.__name__].append(f"{outcome.report['runId']}: {finding}")
    for check in SPENDING_CHECKS:
        for finding in check(evidence.spending):
            findings[check.__name__].append(finding)
    return dict(findings)
