"""The nodes that rows pass through."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treekit.arrays import Bools, Floats, Ints
from treekit.errors import DataError
from treekit.kernel import interruptible
from treekit.ragged import lengths_of
from treekit.tree import Tree
from treekit.tree.descent import from_root

VISITS = 2**21  # that are listed and sorted at once
MOST_SHARED = 50_000_000  # visits beyond those of one path for each row; each takes 24 bytes


class DecisionPath(NamedTuple):
    """One element for each node that a row reaches, by row and then by node, with the share of the row that does."""

    row: Ints
    node: Ints
    share: Floats


def decision_path(tree: Tree, values: Floats) -> DecisionPath:
    parts, room = [], MOST_SHARED + len(values) * (int(tree.depth[-1]) + 1)
    for part in paths_in_parts(tree, values):
        parts.append(part)
        if (room := room - len(part.row)) < 0:
            raise DataError(
                f"the paths have over {MOST_SHARED:,} elements, because rows with missing values are shared among "
                "many branches; give fewer rows at a time, or use apply"
            )
    return DecisionPath(*map(np.concatenate, zip(*parts, strict=True)))


def paths_in_parts(tree: Tree, values: Floats) -> Iterator[DecisionPath]:
    """Some rows at a time, since a row that is shared among branches may visit every node."""
    most = np.where(tree.predict(values)[2], len(tree), tree.depth[-1] + 1).cumsum()
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(most // VISITS)) + 1).tolist(), len(values)]):
        row, node, share = visits(tree, values[first:last])[0]
        yield DecisionPath(row + first, node, share)


@interruptible
def visits(tree: Tree, values: Floats) -> tuple[DecisionPath, Bools]:
    """The visits of encoded rows, and whether each is one whose node predicts for the row."""
    tree = tree.writable
    stacks = from_root(tree.links(), tree.conditions, values, np.arange(len(values)))
    nothing = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0, np.bool_)
    listed = ((stack.source, stack.node.repeat(lengths_of(stack.starts)), stack.part, stack.ends) for stack in stacks)
    row, node, share, ends = map(np.concatenate, zip(nothing, *listed, strict=True))
    order = np.argsort(row * len(tree) + node)
    return DecisionPath(row[order], node[order], share[order]), ends[order]
