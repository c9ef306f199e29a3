"""Breast cancer diagnosis with missing cells: a cross-validated tree on a grid of thresholds, beside scikit-learn's.

python examples/breast_cancer.py
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import treekit

DATA = Path(__file__).parent.parent / "datasets" / "wdbc.csv"
ALGORITHM = treekit.Algorithm(
    criterion="gini",
    splitter="binary(thresholds='grid', points=50, subsets='one')",
    missing="fractional",
    min_split=5,
    min_leaf=5,
    pruner="ccp(folds=3, se=0, risk='error', stratify=True)",
)


def samples(splits: int) -> Iterator[tuple[np.ndarray, ...]]:
    """For each seed, 100 blanked cells and an 80/20 split."""
    columns, labels = treekit.read(DATA, target="diagnosis")
    y = np.asarray(labels)
    for seed in range(splits):
        random, X = np.random.default_rng(seed), np.column_stack(list(columns.values()))
        X.flat[random.choice(X.size, 100, replace=False)] = np.nan
        train, test = np.split(random.permutation(len(y)), [round(0.8 * len(y))])
        yield X[train], y[train], X[test], y[test]


def accuracies(algorithm: treekit.Algorithm, splits: int = 100) -> np.ndarray:
    return np.array(
        [
            np.mean(algorithm.fit(X, y, categorical=treekit.few_valued(X, below=10)).predict(X_test) == y_test)
            for X, y, X_test, y_test in samples(splits)
        ]
    )


def scikit_learn_accuracies(splits: int = 100) -> np.ndarray:
    peer = DecisionTreeClassifier(min_samples_split=5, min_samples_leaf=5, random_state=0)
    return np.array([peer.fit(X, y).score(X_test, y_test) for X, y, X_test, y_test in samples(splits)])


if __name__ == "__main__":
    for name, found in ("treekit", accuracies(ALGORITHM)), ("scikit-learn", scikit_learn_accuracies()):
        print(f"{name:12}  mean {found.mean():.3f}  sd {found.std(ddof=1):.3f}  range {np.ptp(found):.3f}")
