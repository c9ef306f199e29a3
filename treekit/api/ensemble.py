"""The contract of an ensemble."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

import attrs
import numpy as np

from treekit.api.leaf import Leaf
from treekit.api.training import Training
from treekit.arrays import Floats
from treekit.engine import Rows
from treekit.registry import Strategy
from treekit.tree import Forest, Tree


@attrs.frozen(eq=False)
class Members:
    """What an ensemble uses to build its trees and to predict with them, by the rest of the algorithm."""

    _build: Callable[[Iterable[Rows]], Iterator[Tree]]
    _training: Callable[[Rows, Leaf | None], Training]
    _settle: Callable[[Tree, Training], Tree]
    _given_rows: int

    def build(self, samples: Iterable[Rows]) -> Iterator[Tree]:
        """A tree for each sample, grown and pruned. A sample is the rows of one node, such as `rows.resampled` gives.

        Give all the samples that do not depend on each other in one call: they then grow together, on all threads.
        """
        return self._build(map(_as_root, samples))

    def predict(self, tree: Tree, rows: Rows) -> Floats:
        """(rows, outputs): what the tree predicts for these rows."""
        values = rows.table.values
        if 2 * len(rows) < len(values):
            return tree.predict(values[rows.index])[0]
        return tree.predict(values)[0].take(rows.index, axis=0)  # which spares a copy of the table

    def losses(self, rows: Rows, predicted: Floats) -> Floats:
        """(rows,): what each row's prediction, (rows, outputs), costs by the leaf's loss. It is not weighted."""
        return self._training(rows, None).losses(rows.singly(), predicted)

    def refit(self, tree: Tree, rows: Rows, leaf: Leaf | None = None) -> Tree:
        """The tree with the same splits, whose nodes predict these rows, by another leaf if one is given."""
        training = self._training(_as_root(rows), leaf)
        return self._settle(training.refit(tree), training)

    def by_given_row(self, rows: Rows, values: Floats) -> Floats:
        """From one entry for each of `rows` to one for each row that the user gave, with NaN for the others."""
        spread, origin = np.full((self._given_rows, *values.shape[1:]), np.nan), rows.problem.data.origin
        spread[rows.index if origin is None else origin[rows.index]] = values
        return spread


class Ensemble(Strategy, ABC):
    """Decides on which rows and targets trees are built, and how their predictions combine. Write `fit`.

    Examples
    --------
    >>> class Halves(treekit.Ensemble):
    ...     def fit(self, rows, members):
    ...         return treekit.Forest(members.build(rows.subset(rows.index % 2 == half) for half in (0, 1)))
    >>> model = treekit.Algorithm(ensemble=Halves()).fit({"x": [1, 1, 2, 2]}, [0.5, 1.5, 4.5, 5.5])
    >>> model.predict({"x": [1, 2]}).tolist()
    [1.0, 5.0]
    """

    kind = "ensemble"
    member_task: ClassVar[str | None] = None  # the task of the trees, if it is not that of the fit
    single: ClassVar[bool] = False  # whether it builds one tree on all rows, so that several fits can grow together
    _declarations: ClassVar = {"single": (False, ("fit",))}

    @abstractmethod
    def fit(self, rows: Rows, members: Members) -> Forest | Tree:
        """The fitted trees, given all training rows as one node. Draw random numbers from `rows.seed`."""


def _as_root(rows: Rows) -> Rows:
    if not (isinstance(rows, Rows) and rows.n_nodes == 1 and len(rows)):
        raise ValueError("a sample must be the rows of one node, and at least one")
    if not (rows.index[1:] > rows.index[:-1]).all():
        raise ValueError("a sample takes its rows in order and none twice; to repeat one, use `rows.resampled`")
    return rows if rows.roots is rows else rows.subset(np.ones(len(rows), np.bool_))
