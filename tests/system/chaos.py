"""The fault test at any length: `make chaos FAULTS=200 SEED=1`."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.system.audit import CHECKS, audit, executed, gather
from tests.system.faults import Saboteur, await_trade, restart_in_turn, schedule
from tests.system.fleet import running_fleet
from tests.system.load import NO_REPLY, under_load
from tests.system.spending import POLICY


def survive_faults(fleet, count, seed):
    with under_load(fleet, seed) as load:
        saboteur = Saboteur(fleet, load, seed)
        await_trade(load)
        for number, wave in enumerate(waves := schedule(count, seed), 1):
            print(f"{number}/{len(waves)}:", ", ".join(map(str, wave)), file=sys.stderr)
            saboteur.inflict(wave)
    return gather(fleet, load, saboteur.policy_outages_s)


def survive_rolling_restart(fleet, seed):
    with under_load(fleet, seed) as load:
        restart_in_turn(fleet, load)
    return gather(fleet, load)


def figures(evidence):
    diaries, outages_s = evidence.diaries, evidence.policy_outages_s
    spending = evidence.spending
    attempts = [attempt for diary in diaries for attempt in diary.attempts]
    swaps = [attempt for attempt in attempts if attempt.tool == "swap"]
    events = [event for diary in diaries for event in evidence.ledger[diary.run_id]]
    statuses = Counter(attempt.status for attempt in attempts)
    statuses.update(status for diary in diaries for status in diary.stream_statuses)
    checks = [check for event in events for check in event.reply.swap.checks]
    return {
        "runs": len(diaries),
        "careful runs by tools": sum(each.layer == "tools" for each in evidence.outcomes),
        "careful runs by signing": sum(each.layer == "rpc" for each in evidence.outcomes),
        "requests": statuses.total(),
        "failed requests": statuses.total() - statuses[200] - statuses[201],
        "503 replies": statuses[503],
        "lost connections": statuses[NO_REPLY],
        "events": len(events),
        "executed swaps": len(executed(events)),
        "refusals at the cap": sum(c.id == "spend-cap" and not c.passed for c in checks),
        "payments authorized": len({each.decision_id for each in spending.told if each.allowed}),
        "payments refused at the cap": sum("spend-cap" in each.refusal for each in spending.told),
        "failed calls of signers": len(spending.errors),
        "resumed streams": sum(diary.stream_statuses.count(200) - 1 for diary in diaries),
        "swaps asked of no policy": sum(
            dead_s < swap.sent_s and swap.answered_s < revived_s
            for swap in swaps
            for dead_s, revived_s in outages_s
        ),
    }


def failures(evidence):
    return figures(evidence)["failed requests"] + len(evidence.spending.errors)


def _reported(title, evidence):
    """Prints what happened, and says whether the audit found nothing."""
    findings = audit(evidence)
    found = {check.__name__: len(findings.get(check.__name__, ())) for check in CHECKS}
    print(title)
    for name, count in (figures(evidence) | found).items():
        print(f"  {name.replace('_', ' '):<30}{count:>9,}")
    for check, lines in findings.items():
        print(*(f"  {check}: {line}" for line in lines), sep="\n")
    return not findings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    asked = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="crashlab-chaos-"))
    print(f"Logs are in {folder}, and stay there after a failure.", file=sys.stderr)
    with running_fleet(folder, POLICY) as fleet:
        started_s = time.monotonic()
        harmed = survive_faults(fleet, asked.faults, asked.seed)
        took_s = time.monotonic() - started_s
        held = _reported(f"{asked.faults} faults in {took_s:.0f} s, seed {asked.seed}", harmed)
        rolled = survive_rolling_restart(fleet, asked.seed)
        held &= _reported("A rolling restart", rolled) and not failures(rolled)
    if not held:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
