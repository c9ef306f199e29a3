"""What treekit has to add to Numba: a cache that sees other files' constants, and Ctrl-C that stays itself."""

import gc
import inspect
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import treekit
from treekit.kernel import KERNELS, interruptible, kernel

USER = """
from layout import SCALE, Pair, shifted
from treekit.kernel import kernel

@kernel
def scaled(pair):
    return shifted(SCALE * pair.first)

print(scaled(Pair(first=1, second=5)), sum(scaled.stats.cache_hits.values()))
"""
HELPER = """
from treekit.kernel import inside_kernels

@inside_kernels
def shift():
    return {}

@inside_kernels
def shifted(value):
    return value + shift()
"""


def test_the_cache_is_used_until_an_imported_constant_named_tuple_or_helper_changes(tmp_path):
    def run(scale, name, shift=0):
        layout = (
            f"import collections\nSCALE = {scale}\nPair = {name} = collections.namedtuple('{name}', 'first second')"
        )
        (tmp_path / "layout.py").write_text(layout + HELPER.format(shift))
        return subprocess.check_output([sys.executable, "-B", "user.py"], cwd=tmp_path, text=True).split()

    (tmp_path / "user.py").write_text(USER)
    assert run(2, "Old") == ["2", "0"]
    assert run(2, "Old") == ["2", "1"]
    assert run(3, "Old") == ["3", "0"]
    assert run(3, "New") == ["3", "0"]
    assert run(3, "New", 10) == ["13", "0"]


def test_no_kernel_returns_a_named_tuple():
    treekit.Algorithm()
    for one in KERNELS:
        returned = inspect.get_annotations(one.py_func, eval_str=True)["return"]
        assert not any(hasattr(part, "_fields") for part in (returned, *getattr(returned, "__args__", ()))), one


@pytest.mark.skipif(os.name == "nt", reason="needs a timer's signal")
def test_an_interrupt_at_any_moment_of_a_fit_comes_through_as_itself():
    random = np.random.default_rng(0)
    X, y, algorithm = random.normal(size=(5000, 5)), random.random(5000) < 0.5, treekit.Algorithm(missing="surrogate")
    algorithm.fit(X, y)

    def fit_until_stopped(delay):
        signal.setitimer(signal.ITIMER_VIRTUAL, delay)
        for _ in range(100):
            algorithm.fit(X, y)

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    gc.disable()  # Python drops an interrupt that lands in the collector's callbacks, and Hypothesis installs one
    try:
        for delay in random.uniform(0.001, 0.01, 40):
            with pytest.raises(KeyboardInterrupt):
                fit_until_stopped(delay)
    finally:
        gc.enable()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_a_system_error_of_its_own_stays_one():
    @interruptible
    def fail():
        raise SystemError("mine")

    with pytest.raises(SystemError, match="mine"):
        fail()


@pytest.mark.parametrize("fault", ["empty index", "empty data", "full disk"])
def test_a_damaged_or_full_cache_costs_only_a_compilation(tmp_path, fault):
    script = "import numpy, treekit.ragged as r; print(r.starts_of(numpy.ones(2, int))[-1])"
    if fault == "full disk":
        script = f"import resource, signal; signal.signal(25, signal.SIG_IGN); resource.setrlimit(1, (0, 0)); {script}"

    def result():
        cached = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run([sys.executable, "-c", script], env=cached, capture_output=True, check=True)

    assert result().stdout == b"2\n"
    if fault != "full disk":
        for path in tmp_path.rglob("*.nbi" if fault == "empty index" else "*.nbc"):
            path.write_bytes(b"")
        assert [(done.stdout, b"compiling" in done.stderr) for done in (result(), result())] == [
            (b"2\n", True),
            (b"2\n", False),
        ]


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was_even_if_it_fails(collecting):
    def unsound(number):
        return number.no_such_attribute

    compiled = kernel(unsound)
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(Exception, match="no_such_attribute"):
            compiled(1)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
        KERNELS.remove(compiled)
