"""Run by `make wheel` in an empty environment outside the checkout: a fit, a plugin and a study."""

import sys
from importlib.resources import files

import treekit

assert treekit.__file__.startswith(sys.prefix), treekit.__file__
assert files("treekit").joinpath("py.typed").is_file()

X, y = treekit.read(sys.argv[1], target="Class")
model = treekit.preset("c45").fit(X, y)
assert model.n_leaves == 6  # as J48 has on all of these rows
assert "<details" in model.to_html()

study = treekit.Study(base="cart", data={"vote": (X, y)}, folds=2, vary={"criterion": ["gini", "tsallis(q=3)"]})
results = study.run("run")
assert min(row["accuracy"] for row in results.rows) > 0.9
assert results.report("run/report").is_file()
print("the installed package fits, finds a plugin and runs a study")
