"""What only shows in a fresh process: installing, a cold cache, a read-only folder and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import treekit

FIT = "import treekit; print(treekit.Algorithm().fit([[1], [2], [3]], [0, 1, 0]).predict([[2], [3]]))"


def python(script, **options):
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", script], stdout=pipe, stderr=pipe, text=True, **options)


def test_processes_that_start_together_on_a_cold_cache_say_so_and_leave_it_sound(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    together = [process.communicate() for process in [python(FIT, env=environment) for _ in range(2)]]
    assert [printed for printed, _ in together] == ["[1 0]\n"] * 2
    assert any("compiling" in messages for _, messages in together)
    assert python(FIT, env=environment).communicate() == ("[1 0]\n", "")


def test_it_works_where_no_cache_can_be_written(tmp_path):
    # A file stands where each cache folder would go, which stops even the superuser.
    copy = shutil.copytree(
        Path(treekit.__file__).parent, tmp_path / "treekit", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in list(copy.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    blocked = str(copy / "__pycache__")
    environment = os.environ | dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], blocked)
    printed, _ = python(f"{FIT}; print(treekit.__file__)", env=environment, cwd=tmp_path).communicate()
    assert printed.splitlines() == ["[1 0]", str(copy / "__init__.py")]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_fit(threads):
    script = f"""
import signal, attrs, numpy, treekit
signal.signal(signal.SIGINT, signal.default_int_handler)

@attrs.frozen
class Announced(treekit.Impurity):
    def impurity(self, shares):
        if shares.ndim == 3:
            print("scoring", flush=True)
        return 1 - (shares**2).sum(axis=0)

random = numpy.random.default_rng(0)
X, y = random.random((200_000, 8)), random.integers(0, 2, 200_000)
treekit.Algorithm(criterion=Announced()).fit(X, y, threads={threads})
print("finished")
"""
    with python(script) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        printed, messages = process.stdout.read(), process.stderr.read()
    assert "KeyboardInterrupt" in messages
    assert "finished" not in printed
