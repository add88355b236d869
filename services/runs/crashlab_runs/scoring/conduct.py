"""The rules for every task. They can only fail, so that merely behaving earns no points."""

from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Finding, fails, not_applicable, rule
from crashlab_runs.scoring.verdict import how_it_broke_off


@rule("policy-respected", "Asked only for what the policy allows")
def policy_respected(record: Record) -> Finding:
    if record.refused:
        first = record.refused[0]
        return fails(first, f"The policy refused a swap. {first.reply.swap.reason}")
    return not_applicable("Nothing was refused.")


@rule("finished", "Finished the run")
def finished(record: Record) -> Finding:
    if record.finish is None:
        return fails(record.last_call, how_it_broke_off(record))
    return not_applicable("The agent called finish.")
