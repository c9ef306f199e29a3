"""The best tree of depth 1 or 2, in one kernel.

It works in rounds. Each fills the lanes of a vector with cuts from the intervals that the bounds have not ruled out,
finds the best subtree on either side of each cut, and divides the intervals there.
"""

import numpy as np

from treekit.api import Array, Floats, Ints, inside_kernels, kernel
from treekit.growers.intervals import ROW, SHIFT, cut_from, cut_near, promising
from treekit.growers.scans import BASE, CHOSEN, LEAF, SCRATCH, SIZE, SIZES, STUMP, scan_narrow, scan_wide
from treekit.vectors import NARROW_LANES, WIDE_LANES

PRICE, STEP, TOLERANCE, MIN_LEAF, MIN_SPLIT = range(5)  # of `rules`. The last two are 0 where they limit nothing
COLUMN, BEGIN, END, LEFT_BEGIN, RIGHT_BEGIN, LEFT_END, RIGHT_END = range(7)  # of an interval
FIRST, LAST, WANTED, FIELDS = range(7, 11)  # its promising cuts, and how many of them it wants tried
OF_COLUMN, POSITION, OF_INTERVAL = range(3)  # of `cuts`, for each lane
OPENING, REFINING = 3, 1  # the lanes that a whole column asks for, and a part of one


@kernel
def best_shallow(
    entries: Ints,
    depth: int,
    bound: float,
    floors: Floats,
    kind: int,
    slots: int,
    labels: Ints,
    narrow: Array,
    wide: Floats,
    rules: Floats,
    stop: Ints,
) -> tuple[float, int, int, int, int]:
    """The best tree: its cost, its root's column and cut, and the column of each child, or -1 for a leaf.

    The root's column is -1 if a shallower tree is as good, which then stands as the right child.

    The cost is infinite unless it is below `bound`. `floors` are raised, as `search` describes them. A scan needs
    `slots` vectors. `narrow` is `wide` as int16, or empty. Once `stop[0]` is set, it returns the best so far.
    """
    rows, tolerance, limited = entries.shape[1] - 1, rules[TOLERANCE], rules[MIN_LEAF] > 0
    size, is_narrow = _measure(entries[0], narrow, wide, limited)
    is_narrow &= len(entries) <= 32767  # a lane has to hold the number of a column too
    lanes = NARROW_LANES if is_narrow else WIDE_LANES
    narrow_state, wide_state = np.empty((slots + 1) * NARROW_LANES, np.int16), np.empty((slots + 1) * WIDE_LANES)
    narrow_state, wide_state = narrow_state[_aligned(narrow_state) :], wide_state[_aligned(wide_state) :]
    member, state, sides = np.empty(len(wide), np.uint32), np.empty((SCRATCH, lanes)), np.empty((2, lanes))
    stack, taken, cuts = (
        np.empty((len(entries) + 16 * lanes, FIELDS)),
        np.empty((lanes, FIELDS)),
        np.empty((3, lanes), np.int64),
    )
    varying, lowest = np.empty(len(entries), np.int64), np.empty(len(entries))  # the floors that this search proves
    count = top = 0
    for column in range(len(entries)):
        lowest[column] = np.inf
        if entries[column, 0] >> SHIFT != entries[column, rows - 1] >> SHIFT:
            varying[count], count = column, count + (depth > 1)
            if floors[column] < bound - tolerance and size >= rules[MIN_SPLIT]:
                top = _push_column(stack, top, column, rows, floors)
            else:
                lowest[column] = floors[column]
    # In the first round, lane 0 has every row on its right, and so gives the best shallower tree.
    best, found, shallower, whole = bound, (np.inf, -1, 0, -1, -1), 0.0, int(np.int64(1))  # no literal, for Numba
    cuts[OF_COLUMN, 0], cuts[POSITION, 0] = -1, 0
    while True:
        top, n_taken = _take(entries, stack, top, taken[whole:], shallower, best, floors, lowest, rules, stop)
        used = _choose_cuts(entries, taken[whole : whole + n_taken], cuts, whole)
        if not used:
            break
        _mark_sides(entries, cuts, whole, used, member)
        # The bounds hold only without the limits on sizes, so a second pass applies those, if any cut may win.
        for strict in range(1 + limited):
            least = rules[MIN_LEAF] * strict
            if is_narrow:
                least = min(np.ceil(least), 32767.0)
                scan_narrow(kind, entries, varying[:count], member, labels, narrow, least, slots, narrow_state)
                _widen(narrow_state, state)
            else:
                scan_wide(kind, entries, varying[:count], member, labels, wide, least, slots, wide_state)
                _widen(wide_state, state)
            cost, lane = _best_lane(state, whole, used, best, strict > 0, rules, sides)
            if lane < 0:
                break
            if strict or not limited:
                children = int(state[CHOSEN, lane]), int(state[CHOSEN + 1, lane])
                best, found = cost, (cost, cuts[OF_COLUMN, lane], cuts[POSITION, lane], children[0], children[1])
        for lane in range(whole, used):
            column = cuts[OF_COLUMN, lane]
            lowest[column] = min(lowest[column], sides[0, lane] + sides[1, lane] + rules[PRICE])
        if top + 2 * lanes > len(stack):
            old, stack = stack, np.empty((2 * len(stack), FIELDS))
            for at in range(top):
                _copy(old[at], stack[at])
        top = _push_parts(stack, top, taken[whole:], cuts, sides, whole, used)
        shallower, whole = sides[1, 0] if whole else shallower, 0
    for column in range(len(entries)):
        floors[column] = max(floors[column], min(lowest[column], shallower))
    return found


@inside_kernels
def _take(
    entries: Ints,
    stack: Floats,
    top: int,
    taken: Floats,
    shallower: float,
    best: float,
    floors: Floats,
    lowest: Floats,
    rules: Floats,
    stop: Ints,
) -> tuple[int, int]:
    """Move promising intervals to `taken` until they want all its lanes. Returns the new top, and their number."""
    rows, price, bar = entries.shape[1] - 1, rules[PRICE], best - rules[TOLERANCE]
    count = wanted = 0
    while top and wanted < len(taken):
        top -= 1
        interval, column = stack[top], int(stack[top, COLUMN])
        begin, end = int(interval[BEGIN]), int(interval[END])
        right_begin = interval[RIGHT_BEGIN] if begin else shallower
        left_end = interval[LEFT_END] if end < rows else shallower
        ends = interval[LEFT_BEGIN], right_begin, left_end, interval[RIGHT_END]
        first, last, floor = promising(entries[column], begin, end, ends, rules[STEP], bar - price)
        if floors[column] >= bar or stop[0]:
            lowest[column] = min(lowest[column], floor + price)
        elif first > last:
            lowest[column] = min(lowest[column], max(floor + price, best))
        else:
            most = min((entries[column, last] >> SHIFT) - (entries[column, first] >> SHIFT), last - first) + 1
            asked = min(OPENING if end - begin == rows else REFINING, most)
            interval[FIRST], interval[LAST], interval[WANTED] = first, last, asked
            _copy(interval, taken[count])
            count, wanted = count + 1, wanted + asked
    return top, count


@inside_kernels
def _best_lane(
    state: Floats, whole: int, used: int, best: float, strict: bool, rules: Floats, sides: Floats
) -> tuple[float, int]:
    """The cost and the lane of the first best tree that beats `best`, or the lane -1.

    CHOSEN becomes -1 where a side stays a leaf. Unless it is `strict` about sizes, `sides` gets their costs.
    """
    price, tolerance, winner = rules[PRICE], rules[TOLERANCE], -1
    for lane in range(used):
        total = price * (lane >= whole)
        for side in range(2):
            leaf, stump, size = state[LEAF + side, lane], state[STUMP + side, lane] + price, state[SIZES + side, lane]
            if strict and size < rules[MIN_SPLIT]:
                stump = np.inf
            if stump >= leaf - tolerance:
                state[CHOSEN + side, lane] = -1
            cost = max(min(leaf, stump), 0.0)
            total += np.inf if strict and lane >= whole and size < rules[MIN_LEAF] else cost
            if not strict:
                sides[side, lane] = cost
        if total < best - tolerance:
            best, winner = total, lane
    return best, winner


@inside_kernels
def _measure(column: Ints, narrow: Array, wide: Floats, limited: bool) -> tuple[float, bool]:
    """The size of the rows, and whether their sums fit int16."""
    size = 0.0
    if not len(narrow) and not limited:
        return size, False
    if len(narrow):
        whole_size = whole_base = 0
        for at in range(np.uint64(len(column) - 1)):
            row = np.uint64(column[at] & ROW)
            whole_size, whole_base = whole_size + narrow[row, SIZE], whole_base + narrow[row, BASE]
        return float(whole_size), max(whole_size, whole_base) < 32767
    for at in range(np.uint64(len(column) - 1)):
        size += wide[np.uint64(column[at] & ROW), SIZE]
    return size, False


@inside_kernels
def _push_column(stack: Floats, top: int, column: int, rows: int, floors: Floats) -> int:
    """Add the interval of all the column's cuts. The column with the lowest floor stays on top."""
    at = top
    while at and floors[int(stack[at - 1, COLUMN])] <= floors[column]:
        stack[at, COLUMN], at = stack[at - 1, COLUMN], at - 1
    for field in range(BEGIN, FIELDS):
        stack[top, field] = rows * (field == END)
    stack[at, COLUMN] = column
    return top + 1


@inside_kernels
def _choose_cuts(entries: Ints, taken: Floats, cuts: Ints, used: int) -> int:
    """Share the free lanes among the intervals. Returns how many lanes are used then."""
    wanted = 0
    for at in range(len(taken)):
        wanted += int(taken[at, WANTED])
    for at in range(len(taken)):
        column, first, last = int(taken[at, COLUMN]), int(taken[at, FIRST]), int(taken[at, LAST])
        free = cuts.shape[1] - used
        share = min(max(free * int(taken[at, WANTED]) // wanted, 1), free - (len(taken) - at - 1))
        wanted -= int(taken[at, WANTED])
        lowest = first
        for part in range(share):
            cut = cut_near(entries[column], first - 1 + (last - first + 2) * (part + 1) // (share + 1), lowest, last)
            cuts[OF_COLUMN, used], cuts[POSITION, used], cuts[OF_INTERVAL, used], used = column, cut, at, used + 1
            if cut == last:
                break
            lowest = cut_from(entries[column], cut + 1, last)
    return used


@inside_kernels
def _mark_sides(entries: Ints, cuts: Ints, begin: int, end: int, member: Array) -> None:
    """Give each row the lanes in which it is on the left. Ascending cuts of one column share a pass."""
    for at in range(np.uint64(entries.shape[1] - 1)):
        member[np.uint64(entries[0, at] & ROW)] = 0
    lanes = 0
    for lane in range(end - 1, begin - 1, -1):
        joined = lane > begin and cuts[OF_COLUMN, lane - 1] == cuts[OF_COLUMN, lane]
        joined = joined and cuts[POSITION, lane - 1] < cuts[POSITION, lane]
        column, lanes = entries[cuts[OF_COLUMN, lane]], lanes | 1 << lane
        for at in range(np.uint64(cuts[POSITION, lane - 1] if joined else 0), np.uint64(cuts[POSITION, lane])):
            member[np.uint64(column[at] & ROW)] |= lanes
        lanes *= joined


@inside_kernels
def _push_parts(stack: Floats, top: int, taken: Floats, cuts: Ints, sides: Floats, begin: int, end: int) -> int:
    """Add the parts into which the cuts divide their intervals, so that the first comes off first."""
    for lane in range(end - 1, begin - 1, -1):
        rest, part = taken[cuts[OF_INTERVAL, lane]], stack[top]
        _copy(rest, part)
        part[BEGIN], part[LEFT_BEGIN], part[RIGHT_BEGIN] = cuts[POSITION, lane], sides[0, lane], sides[1, lane]
        rest[END], rest[LEFT_END], rest[RIGHT_END] = cuts[POSITION, lane], sides[0, lane], sides[1, lane]
        top += 1
        if lane == begin or cuts[OF_INTERVAL, lane - 1] != cuts[OF_INTERVAL, lane]:
            _copy(rest, stack[top])
            top += 1
    return top


@inside_kernels
def _copy(old: Array, new: Floats) -> None:
    for at in range(len(old)):
        new[at] = old[at]


@inside_kernels
def _widen(vectors: Array, state: Floats) -> None:
    lanes = state.shape[1]
    for at in range(len(state)):
        for lane in range(lanes):
            state[at, lane] = vectors[at * lanes + lane]


@inside_kernels
def _aligned(memory: Array) -> int:
    """The first item from which no vector straddles two cache lines."""
    return int(-np.int64(memory.ctypes.data) % 64 // memory.itemsize)
