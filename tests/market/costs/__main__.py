import argparse
import sys

from tests.market.costs.calls import PLAYS
from tests.market.costs.meter import metered_lab
from tests.market.costs.search import MAX_TIMES, search

parser = argparse.ArgumentParser("python -m tests.market.costs")
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--seeds", type=int, default=40, help="how many")
parser.add_argument("--only", choices=[play.__name__ for play in PLAYS], nargs="+")
options = parser.parse_args()
plays = [play for play in PLAYS if not options.only or play.__name__ in options.only]

with metered_lab() as meter:
    findings, opened = search(meter, range(options.first, options.first + options.seeds), plays)

print("| Kind | Ordinary | Costliest for its job | Times | Its run | Longest hold of the loop |")
print("|---|---|---|---|---|---|")
for kind in dict.fromkeys(each.kind for each in findings):
    worst, *_ = of_kind = [each for each in findings if each.kind == kind]
    print(
        f"| {kind} | {worst.ordinary_ms:.1f} ms | {worst.cpu_ms:.0f} ms | {worst.times:.1f} "
        f"| {worst.play} {worst.seed} | {max(each.held_ms for each in of_kind):.0f} ms |"
    )
print(f"\n{len(findings):,} calls. The lab opened {opened:.0%} of the runs and refused the rest.")
sys.exit(findings[0].times >= MAX_TIMES)
