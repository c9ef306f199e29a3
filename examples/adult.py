"""Income in the 1994 census: ID3's gain against C4.5's gain ratio, each pruned by entropy at a fixed price per leaf.

python examples/adult.py adult.data.gz adult.test.gz
"""

import sys

import numpy as np

import treekit

EDGES = {
    "age": [25, 35, 45, 55, 65],
    "education-num": [8, 10, 12, 14],
    "capital-gain": [0, 5000, 10000],
    "capital-loss": [0, 1800],
    "hours-per-week": [34, 40, 50],
}
SPLITTERS = {"best threshold": "multiway(reuse=False)", "given bins": f"multiway(reuse=False, bins={EDGES})"}
BITS_PER_LEAF = 10


def clean(path: str) -> tuple[dict, treekit.Categorical]:
    """Without fnlwgt, incomplete rows and duplicates."""
    X, y = treekit.read(path, target="income", ignore="fnlwgt")
    cells = treekit.data.encode_table({**X, "income": y}).values
    rows = np.sort(np.unique(cells, axis=0, return_index=True)[1])
    rows = rows[~np.isnan(cells[rows]).any(axis=1)]
    return {name: column[rows] for name, column in X.items()}, y[rows]


if __name__ == "__main__":
    (X, y), (X_test, y_test) = clean(sys.argv[1]), clean(sys.argv[2])
    # The cost is the sum over the leaves of rows x entropy, plus a price per leaf. alpha is that price per row.
    pruner = f"ccp(risk='impurity', alpha={BITS_PER_LEAF / len(y)})"
    print(f"{len(y)} training rows, {len(y_test)} test rows")
    for name in "id3", "c45":
        for numbers, splitter in SPLITTERS.items():
            model = treekit.preset(name, splitter=splitter, min_gain=1e-3, pruner=pruner).fit(X, y)
            accuracy = np.mean(model.predict(X_test) == y_test)
            print(f"{name}, {numbers:14}  {model.n_leaves:4} leaves, depth {model.depth:2}, accuracy {accuracy:.4f}")
