"""Lists the nodes that rows pass through, a part of the tree at a time: a shared row may visit much of it."""

from collections.abc import Iterator

import numpy as np

from treekit.arrays import Floats, Ints, read_only
from treekit.tree.cells import FlatTable, cells_of
from treekit.tree.conditions import Conditions
from treekit.tree.routing import Links, RoutedRows, VisitStack, walk

VISITS = 2**20  # listed at once, beside those of the largest node


def descend(
    links: Links,
    conditions: Conditions,
    cells: FlatTable,
    routed: RoutedRows,
    roots: Ints,
    starts: Ints,
    *,
    renew: bool,
) -> Iterator[VisitStack]:
    """Send the rows `starts[i]:starts[i + 1]` down from `roots[i]`. A node is listed before those below it.

    With `renew`, shares that divide a row follow the weight that the conditions place now. If the rows have
    kinds, only nodes where some end are listed, and those of one kind as one.
    """
    routed = routed._replace(rows=read_only(routed.rows))
    count, top = len(routed.rows), len(roots) * bool(len(routed.rows))
    waiting = _stack(top + len(links.share), 2 * count)
    waiting.node[:top], waiting.root[:top], waiting.share[:top] = roots, np.arange(top), links.share[roots]
    waiting.starts[: top + 1], waiting.source[:count], waiting.part[:count] = starts[: top + 1], np.arange(count), 1
    room = count + min(VISITS, count * len(links.share))
    while top:
        listed = _stack(min(room, len(roots) * len(links.share)), room)
        top, found = walk(links, conditions, cells, routed, renew, waiting, top, listed)
        if found:
            node, root, share, bounds, source, part, ends = listed
            visits = bounds[found]
            yield VisitStack(
                node[:found],
                root[:found],
                share[:found],
                bounds[: found + 1],
                source[:visits],
                part[:visits],
                ends[:visits],
            )
        elif top:
            waiting = waiting._replace(source=np.tile(waiting.source, 2), part=np.tile(waiting.part, 2))


def _stack(groups: int, visits: int) -> VisitStack:
    by_group = np.empty(groups, np.int64), np.empty(groups, np.int64), np.empty(groups), np.empty(groups + 1, np.int64)
    return VisitStack(*by_group, np.empty(visits, np.int64), np.empty(visits), np.empty(visits, np.bool_))


def from_root(links: Links, conditions: Conditions, values: Floats, rows: Ints) -> Iterator[VisitStack]:
    """Send some of the encoded rows down a finished tree. A visit's `source` is a place in `rows`."""
    routed, starts = RoutedRows(rows, np.ones(len(rows)), rows[:0]), np.array([0, len(rows)])
    return descend(links, conditions, cells_of(values), routed, starts[:1], starts, renew=False)
