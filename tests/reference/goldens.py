"""Loads a reference tree with its data, and says which algorithm should reproduce it."""

import csv
import json
from functools import cache
from pathlib import Path

import attrs
import numpy as np

import treekit

HERE = Path(__file__).parent
INDEX = json.loads((HERE / "index.json").read_text())
CRITERIA = {"gini": "gini", "information": "entropy", None: "squared_error"}


def j48(options):
    flags = options["flags"].split()
    confidence = float(flags[flags.index("-C") + 1]) if "-C" in flags else None
    pruning = [] if "-U" in flags else [f"error_based(confidence={confidence}, raising={'-S' not in flags})"]
    return treekit.preset("c45", min_leaf=int(flags[flags.index("-M") + 1]), pruner=["collapse", *pruning])


def rpart(options):
    return treekit.preset(
        "rpart",
        criterion=CRITERIA[options.get("split")],
        min_split=options["minsplit"],
        min_leaf=options["minbucket"],
        priors=options.get("prior"),
        loss=options.get("loss"),
        pruner=attrs.evolve(treekit.preset("rpart").pruner[0], cp=options["cp"]),
    )


def sklearn(options):
    return treekit.Algorithm(
        criterion=options["criterion"],
        max_depth=options["max_depth"],
        min_split=options["min_samples_split"],
        min_leaf=options["min_samples_leaf"],
    )


ALGORITHMS = {"id3": lambda options: treekit.preset("id3"), "j48": j48, "rpart": rpart, "sklearn": sklearn}


@attrs.frozen
class Case:
    golden: dict
    tool: str
    algorithm: treekit.Algorithm
    X: dict
    y: object
    weight: object
    folds: np.ndarray
    X_test: dict

    def fit(self, **changes):
        return self.algorithm.replace(**changes).fit(self.X, self.y, sample_weight=self.weight, groups=self.folds)


def load(entry, data_folder, reference_folder):
    golden = json.loads((reference_folder / entry["file"]).read_text())
    tool, options = entry["config"].split("-")[0], golden["options"]
    X, y, train, test = read(data_folder, entry["dataset"])
    X = {name: X[name] for name in golden["features"]}
    if tool == "sklearn":
        X = {name: column.astype(np.float32) for name, column in X.items()}
    cycle = options.get("weight_cycle")
    folds = np.arange(len(train)) % 10
    if tool == "rpart" and cycle is None:
        something = ~np.isnan(treekit.data.encode_table(X).values[train]).all(axis=1)
        train, folds = train[something], folds[something]
    weight = None if cycle is None else np.array(cycle)[train % len(cycle)]
    X_train, X_test = ({name: column[rows] for name, column in X.items()} for rows in (train, test))
    return Case(golden, tool, ALGORITHMS[tool](options), X_train, y[train], weight, folds, X_test)


@cache
def read(folder, name):
    """The columns as the reference tools saw them, and the training and test rows."""
    about = json.loads((folder / "datasets.json").read_text())[name]
    if about["split"] == "files":
        (X, y), (X_test, y_test) = (
            treekit.read(folder / about[key], target=about["target"]) for key in ("file", "test_file")
        )
        cells = {column: [*X[column], *X_test[column]] for column in X} | {about["target"]: [*y, *y_test]}
        train, test = np.arange(len(y)), len(y) + np.arange(len(y_test))
    else:
        with (folder / about["file"]).open(newline="") as file:
            header, *lines = csv.reader(file)
        cells = {column: [line[at] or None for line in lines] for at, column in enumerate(header)}
        rows = np.arange(len(lines))
        train, test = (rows, rows) if about["split"] == "all" else (rows[rows % 3 > 0], rows[rows % 3 == 0])
    declared = about["categorical"] | ({about["target"]: about["classes"]} if about["task"] == "classification" else {})
    columns = {
        column: treekit.Categorical(values, declared[column]) if column in declared else np.array(values, float)
        for column, values in cells.items()
    }
    return columns, columns.pop(about["target"]), train, test
