"""`python -m bench.mutants [NAME...]`: each result as it comes, then the table."""

import argparse
import signal
from collections.abc import Iterator, Sequence
from contextlib import chdir
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.mutants.catalogue import Mutant, mutants
from bench.mutants.flagging import Examiner, Result, markets_of
from crashlab_cli.gc_tuning import collect_seldom
from crashlab_lab.connection import connect


class Measured(NamedTuple):
    mutant: Mutant
    suite: Result | None
    hunt: Result | None


def _show(mutant: Mutant, way: str, result: Result) -> Result:
    said = f"flagged at run {result.runs}, {result.flag}"
    print(f"{mutant.name}, {way}: {said if result.flag else f'not flagged in {result.runs} runs'}")
    for each in dict.fromkeys(result.set_aside):
        print(f"  Set aside: {each}")
    return result


def _measure(chosen: Sequence[Mutant], with_suite: bool, hunt_runs: int) -> Iterator[Measured]:
    for base, group in groupby(chosen, lambda mutant: mutant.base):
        with connect(None, markets_of(base), listen=bool(base.command)) as client:
            for mutant in group:
                with TemporaryDirectory(prefix="mutant-") as folder, chdir(folder):
                    examiner = Examiner(client, mutant, Path(folder))
                    suite = _show(mutant, "suite", examiner.suite()) if with_suite else None
                    hunt = _show(mutant, "hunt", examiner.hunt(hunt_runs)) if hunt_runs else None
                yield Measured(mutant, suite, hunt)


def _row(label: str, group: Sequence[Measured]) -> str:
    def flagged(*ways: str) -> str:
        results = [[getattr(each, way) for way in ways] for each in group]
        if not all(map(all, results)):
            return "not run"
        return str(sum(any(result.flag for result in each) for each in results))

    cells = label, len(group), flagged("suite"), flagged("hunt"), flagged("suite", "hunt")
    return f"| {' | '.join(map(str, cells))} |"


def _table(measured: Sequence[Measured]) -> Iterator[str]:
    yield "| Planted | Count | The suite flags | A hunt flags | Either flags |"
    yield "|---|---|---|---|---|"
    for is_bug, noun in ((True, "Bugs"), (False, "Rewrites")):
        alike = [each for each in measured if each.mutant.is_bug == is_bug]
        for kind, group in groupby(alike, lambda each: each.mutant.kind):
            yield _row(f"{noun}, {kind}", list(group))
        if alike:
            yield _row(f"{noun}, all", alike)


def main() -> None:
    known = mutants()
    kinds = ", ".join(dict.fromkeys(mutant.kind for mutant in known))
    parser = argparse.ArgumentParser(
        "python -m bench.mutants", description="Count the bugs and rewrites that the lab flags."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"a mutant, or one of {kinds}")
    parser.add_argument("--runs", type=int, default=200, help="each hunt's budget; 0 for no hunt")
    parser.add_argument("--hunt-only", action="store_true", help="run no suite")
    parser.add_argument("--suite", help="in place of the example's own")
    options = parser.parse_args()
    names = set(options.names)
    if unknown := names - {name for mutant in known for name in (mutant.name, mutant.kind)}:
        parser.error(f"No mutant or kind is named {min(unknown)}. The kinds are: {kinds}.")
    if options.runs < 0:
        parser.error("--runs takes 0 or more.")
    chosen = [mutant for mutant in known if not names or names & {mutant.name, mutant.kind}]
    for mutant in chosen if options.suite else ():
        mutant.base.suites = [options.suite]

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    collect_seldom()
    measured = list(_measure(chosen, not options.hunt_only, options.runs))
    print("", *_table(measured), sep="\n")


if __name__ == "__main__":
    main()
