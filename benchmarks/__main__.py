"""Prints a Markdown table of every case, or of those whose name holds one of the words given."""

import sys

from threadpoolctl import threadpool_limits

from benchmarks.cases import cases
from benchmarks.timing import Unavailable, difference


def amount(cost: float) -> str:
    if isinstance(cost, int):
        return f"{cost / 1e6:.0f} MB"
    return f"{cost:.3g} s" if cost >= 0.1 else f"{cost * 1e3:.3g} ms"


def main(words: list[str]) -> int:
    unlike = False
    print("| work | peer | treekit | peer | ratio | aim | |\n|---|---|--:|--:|--:|--:|---|")
    for case in cases():
        if words and not any(word in case.name for word in words):
            continue
        try:
            theirs, ours = case.theirs(), case.ours()
        except Unavailable as remedy:
            print(f"| {case.name} | {case.peer} | | | | {case.aim:g} | not run: {remedy} |", flush=True)
            continue
        ratio, differs = theirs.cost / ours.cost, difference(ours, theirs, case.size)
        remark = f"UNLIKE TREES: {differs}" if differs else "short" if ratio < case.aim else ""
        cells = case.name, case.peer, amount(ours.cost), amount(theirs.cost), f"{ratio:.3g}", f"{case.aim:g}", remark
        print(f"| {' | '.join(cells)} |", flush=True)
        unlike |= bool(differs)
    return int(unlike)


with threadpool_limits(1):
    sys.exit(main(sys.argv[1:]))
