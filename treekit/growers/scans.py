"""The best stump on each side of many cuts at once, with a cut in each lane of a vector.

`member[row]` has the lanes in which the row is on the left. A scan passes once over the rows, in the order of one
column. For each side it gives two merits: that of a leaf, and that of the best stump on the column, which may be the
leaf. A loss is the side's sum of `BASE`, less a merit.
"""

from typing import Any

import numpy as np

from treekit.api import Array, Floats, Ints, inside_kernels, kernel
from treekit.growers.intervals import ROW, SHIFT
from treekit.vectors import at_least, clear, larger, load, smaller, spread, store, where

TWO_CLASSES, CLASSES, SQUARES = range(3)
# The columns of `numbers`. From TERMS on they have what the row saves if the leaf predicts `labels[row]`, the class
# after that, and so on; or its weight times each target. For two classes, the sign of WEIGHT tells the class.
BASE, SIZE, WEIGHT, TERMS = range(4)
# The vectors of `state`, each followed by its like for the right side. A scan may use those from SCRATCH on.
TOTAL, SIZES, LEAF, STUMP, CHOSEN, SCRATCH = range(0, 12, 2)


@kernel
def scan_narrow(
    kind: int,
    entries: Ints,
    columns: Ints,
    member: Array,
    labels: Ints,
    numbers: Array,
    least: float,
    slots: int,
    state: Array,
) -> None:
    """Set TOTAL, and the losses LEAF and STUMP, for stumps on these columns whose branches have the size `least`.

    CHOSEN gets the column of each best stump.

    `numbers` and `state` are int16, so the rows' sums must be whole numbers that fit.
    """
    _scan_classes(kind, entries, columns, member, labels, numbers, least, slots, state)


@kernel
def scan_wide(
    kind: int,
    entries: Ints,
    columns: Ints,
    member: Array,
    labels: Ints,
    numbers: Floats,
    least: float,
    slots: int,
    state: Floats,
) -> None:
    """The same for float64."""
    if kind != SQUARES:
        _scan_classes(kind, entries, columns, member, labels, numbers, least, slots, state)
        return
    _begin(entries[0], member, numbers, least, state)
    tiny, outputs = spread(state, 1e-300), numbers.shape[1] - TERMS
    for term in range(outputs + 1):
        _add_up(entries[0], member, numbers, WEIGHT + term, state, SCRATCH + 2 * term)
    for side in range(2):
        weight, loss = larger(load(state, SCRATCH + side), tiny), load(state, TOTAL + side)
        for output in range(outputs):
            total = load(state, SCRATCH + 2 + 2 * output + side)
            store(state, SCRATCH + 2 + 2 * output + side, total / weight)
            loss = loss - total / weight * total
        store(state, LEAF + side, loss)
    left = right = spread(state, 0)
    for column in columns:
        gain_left, gain_right = _squares(entries[column], member, numbers, least, state)
        left, right = _better(left, gain_left, column, state, 0), _better(right, gain_right, column, state, 1)
    store(state, STUMP, load(state, LEAF) - left)
    store(state, STUMP + 1, load(state, LEAF + 1) - right)


@inside_kernels
def _scan_classes(
    kind: int,
    entries: Ints,
    columns: Ints,
    member: Array,
    labels: Ints,
    numbers: Array,
    least: float,
    slots: int,
    state: Array,
) -> None:
    _begin(entries[0], member, numbers, least, state)
    leaf_left = leaf_right = left = right = spread(state, 0)
    for at in range(max(len(columns), 1)):  # any column gives the merits of the leaves
        which = columns[at] if len(columns) else 0
        column = entries[which]
        if kind == TWO_CLASSES and not least:
            leaf_left, leaf_right, stump_left, stump_right = _two_classes(column, member, numbers, state)
        else:
            leaf_left, leaf_right, stump_left, stump_right = _classes(
                column, member, labels, numbers, least, slots, state
            )
        left, right = _better(left, stump_left, which, state, 0), _better(right, stump_right, which, state, 1)
    store(state, LEAF, load(state, TOTAL) - leaf_left)
    store(state, LEAF + 1, load(state, TOTAL + 1) - leaf_right)
    store(state, STUMP, load(state, TOTAL) - (left if len(columns) else leaf_left))
    store(state, STUMP + 1, load(state, TOTAL + 1) - (right if len(columns) else leaf_right))


@inside_kernels
def _better(best: Any, merit: Any, column: int, state: Array, side: int) -> Any:
    """The larger merit. Where it is the new one, the column is noted."""
    store(state, CHOSEN + side, where(at_least(best, merit), load(state, CHOSEN + side), spread(state, column)))
    return larger(best, merit)


@inside_kernels
def _begin(column: Ints, member: Array, numbers: Array, least: float, state: Array) -> None:
    clear(state, 0, SCRATCH)
    for which in range(2 if least else 1):
        _add_up(column, member, numbers, BASE + which, state, TOTAL + 2 * which)


@inside_kernels
def _add_up(column: Ints, member: Array, numbers: Array, which: int, state: Array, to: int) -> None:
    left = right = spread(state, 0)
    for at in range(np.uint64(len(column) - 1)):
        row = np.uint64(column[at] & ROW)
        number = spread(state, numbers[row, np.uint64(which)])
        left, right = where(member[row], left + number, left), where(member[row], right, right + number)
    store(state, to, left)
    store(state, to + 1, right)


@inside_kernels
def _cut_after(column: Ints, at: Any) -> Any:
    """All lanes if the next value is another one, and otherwise none."""
    return -((column[at] ^ column[at + np.uint64(1)]) >> SHIFT) >> 63


@inside_kernels
def _large_enough(below: Any, whole: Any, least: Any) -> Any:
    return at_least(smaller(below, whole - below), least)


@inside_kernels
def _first_class(total: Any, lead: Any, state: Array) -> Any:
    """Its weight, which is (total - lead) / 2, by steps that cannot overflow."""
    zero = spread(state, 0)
    return (total - larger(lead, zero - lead)) / spread(state, 2) - smaller(lead, zero)


@inside_kernels
def _two_classes(column: Ints, member: Array, numbers: Array, state: Array) -> Any:
    """The best cut is where the lead of one class over the other is greatest."""
    left = right = low_left = low_right = high_left = high_right = zero = spread(state, 0)
    for at in range(np.uint64(len(column) - 1)):
        row, cut = np.uint64(column[at] & ROW), _cut_after(column, at)
        step = spread(state, numbers[row, WEIGHT])
        left, right = where(member[row], left + step, left), where(member[row], right, right + step)
        low_left = where(cut, smaller(low_left, left), low_left)
        low_right = where(cut, smaller(low_right, right), low_right)
        high_left = where(cut, larger(high_left, left), high_left)
        high_right = where(cut, larger(high_right, right), high_right)
    first_left, first_right = (
        _first_class(load(state, TOTAL), left, state),
        _first_class(load(state, TOTAL + 1), right, state),
    )
    return (
        first_left + larger(left, zero),
        first_right + larger(right, zero),
        first_left + larger(high_left, left - low_left),
        first_right + larger(high_right, right - low_right),
    )


@inside_kernels
def _classes(column: Ints, member: Array, labels: Ints, numbers: Array, least: float, slots: int, state: Array) -> Any:
    """For each class it keeps the merit so far of a leaf, and of the best stump that has the class above its cut.

    The second could begin anew at any cut, with the merit of the best leaf there. That merit never falls, so it is
    enough to look at the latest cut, and only when a row of the class comes. More classes thus take no longer.
    """
    clear(state, SCRATCH, slots)
    leaf_left = leaf_right = cut_left = cut_right = size_left = size_right = zero = spread(state, 0)
    sizes_left, sizes_right, enough = load(state, SIZES), load(state, SIZES + 1), spread(state, least)
    for at in range(np.uint64(len(column) - 1)):
        row, on_left = np.uint64(column[at] & ROW), _cut_after(column, at)
        lanes, slot, on_right = member[row], SCRATCH + 4 * labels[row], on_left
        for term in range(np.uint64(TERMS), np.uint64(numbers.shape[1])):
            gain = spread(state, numbers[row, term])
            left, right = where(lanes, gain, zero), where(lanes, zero, gain)
            sum_left, sum_right = load(state, slot) + left, load(state, slot + 1) + right
            store(state, slot, sum_left)
            store(state, slot + 1, sum_right)
            store(state, slot + 2, larger(load(state, slot + 2), cut_left) + left)
            store(state, slot + 3, larger(load(state, slot + 3), cut_right) + right)
            leaf_left, leaf_right, slot = larger(leaf_left, sum_left), larger(leaf_right, sum_right), slot + 4
        if least:
            size = spread(state, numbers[row, SIZE])
            size_left, size_right = (
                where(lanes, size_left + size, size_left),
                where(lanes, size_right, size_right + size),
            )
            on_left &= _large_enough(size_left, sizes_left, enough)
            on_right &= _large_enough(size_right, sizes_right, enough)
        cut_left, cut_right = where(on_left, leaf_left, cut_left), where(on_right, leaf_right, cut_right)
    left, right = leaf_left, leaf_right
    for slot in range(SCRATCH, slots, 4):
        left, right = larger(left, load(state, slot + 2)), larger(right, load(state, slot + 3))
    return leaf_left, leaf_right, left, right


@inside_kernels
def _squares(column: Ints, member: Array, numbers: Floats, least: float, state: Floats) -> Any:
    """How much less the best stump loses than the leaf. SCRATCH has the sides' weights, and then their means.

    A cut with the weight w below it and the sum s gains (s - w mean)^2 W / (w (W - w)). The first output's sums stay
    in registers, and the others' follow the means in `state`.
    """
    outputs = numbers.shape[1] - TERMS
    means, sums = SCRATCH + 2, SCRATCH + 2 + 2 * outputs
    clear(state, sums, sums + 2 * outputs)
    weight_left = sum_left = size_left = size_right = left = right = zero = spread(state, 0)
    weight = total = 0.0
    whole_left, whole_right, enough = load(state, SCRATCH), load(state, SCRATCH + 1), spread(state, least)
    rounding, tiny = spread(state, 1e-14) * (whole_left + whole_right), spread(state, 1e-300)
    floor_left, floor_right = rounding * whole_left + tiny, rounding * whole_right + tiny
    for at in range(np.uint64(len(column) - 1)):
        row = np.uint64(column[at] & ROW)
        lanes, weight, total = member[row], weight + numbers[row, WEIGHT], total + numbers[row, TERMS]
        weight_left = where(lanes, weight_left + spread(state, numbers[row, WEIGHT]), weight_left)
        sum_left = where(lanes, sum_left + spread(state, numbers[row, TERMS]), sum_left)
        for output in range(1, outputs):
            term, slot = spread(state, numbers[row, TERMS + output]), sums + 2 * output
            store(state, slot, load(state, slot) + where(lanes, term, zero))
            store(state, slot + 1, load(state, slot + 1) + where(lanes, zero, term))
        if least:
            size = spread(state, numbers[row, SIZE])
            size_left, size_right = (
                where(lanes, size_left + size, size_left),
                where(lanes, size_right, size_right + size),
            )
        if not _cut_after(column, at):
            continue
        weight_right = spread(state, weight) - weight_left
        off_left = sum_left - weight_left * load(state, means)
        off_right = spread(state, total) - sum_left - weight_right * load(state, means + 1)
        gain_left, gain_right = off_left * off_left, off_right * off_right
        for output in range(1, outputs):
            off_left = load(state, sums + 2 * output) - weight_left * load(state, means + 2 * output)
            off_right = load(state, sums + 2 * output + 1) - weight_right * load(state, means + 2 * output + 1)
            gain_left, gain_right = gain_left + off_left * off_left, gain_right + off_right * off_right
        if least:
            gain_left = where(_large_enough(size_left, load(state, SIZES), enough), gain_left, zero)
            gain_right = where(_large_enough(size_right, load(state, SIZES + 1), enough), gain_right, zero)
        left = larger(left, gain_left / larger(weight_left * (whole_left - weight_left), floor_left))
        right = larger(right, gain_right / larger(weight_right * (whole_right - weight_right), floor_right))
    return left * whole_left, right * whole_right
