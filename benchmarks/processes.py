"""What can only be measured in a fresh process: start-up, compiling and peak memory."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import Run, best_time

IRIS = Path(__file__).parent.parent / "datasets" / "iris.csv"
SCRIPT = f"""
import pandas
from sklearn.tree import DecisionTreeClassifier, export_text
X = pandas.read_csv({str(IRIS)!r})
y = X.pop("class")
print(export_text(DecisionTreeClassifier().fit(X, y)))
"""
FIRST_FIT = """
import numpy, treekit
X = numpy.random.default_rng(0).normal(size=(1000, 20))
treekit.Algorithm().fit(X, X[:, 0] * X[:, 1] > 0).predict(X)
"""
# The high-water mark is reset just before the fit, which only Linux can do.
MEMORY = """
import pathlib, re, sys, numpy, treekit
X, y = numpy.load(sys.argv[1]), numpy.load(sys.argv[2])
treekit.Algorithm().fit(X[:1000], y[:1000])
status = lambda key: int(re.search(key + r":\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = status("VmRSS")
treekit.Algorithm().fit(X, y)
print(status("VmHWM") - before)
"""


def python(*arguments: object, **environment: str) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment).stdout


def command_line() -> Run:
    return Run(best_time(lambda: python("-m", "treekit", "fit", IRIS, "--target", "class"), budget=5)[0])


def pandas_script() -> Run:
    return Run(best_time(lambda: python("-c", SCRIPT), budget=5)[0])


def first_run() -> Run:
    def cold() -> None:
        with tempfile.TemporaryDirectory() as cache:
            python("-c", FIRST_FIT, NUMBA_CACHE_DIR=cache)

    return Run(best_time(cold)[0])


def peak_memory(X: object, y: object) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("X.npy", "y.npy")]
        for path, array in zip(paths, (X, y), strict=True):
            np.save(path, array)
        return Run(int(python("-c", MEMORY, *paths)))
