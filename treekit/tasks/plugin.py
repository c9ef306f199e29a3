from typing import Any

from treekit.api import Ints, Rows, Target, Task, encode_target, hookimpl


class Classification(Task):
    """One column of class labels. A leaf predicts the probability of each class."""

    criterion, leaf, metric = "gini", "frequency", "accuracy"

    def encode(self, y: Any, n_rows: int) -> Target:
        return encode_target(y, "classification", n_rows)

    def strata(self, rows: Rows) -> Ints:
        return rows.label


class Regression(Task):
    """One or more columns of numbers."""

    criterion, leaf, metric = "squared_error", "mean", "r2"


@hookimpl
def treekit_tasks() -> dict[str, type]:
    return {"classification": Classification, "regression": Regression}
