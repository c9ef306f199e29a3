"""Diabetes among the Pima: a small tree that is stopped early and not pruned.

python examples/pima.py pima.csv
"""

import sys

import numpy as np

import treekit

ALGORITHM = treekit.Algorithm(criterion="gini", min_split=10, min_impurity=0.2, max_depth=8)

if __name__ == "__main__":
    X, y = treekit.read(sys.argv[1], target="class")
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [round(0.8 * len(y))])
    model = ALGORITHM.fit({name: column[train] for name, column in X.items()}, y[train])
    accuracy = np.mean(model.predict({name: column[test] for name, column in X.items()}) == y[test])
    print(model.to_text(max_depth=8))
    print(f"{model.n_leaves} leaves, depth {model.depth}, accuracy {accuracy:.3f}")
