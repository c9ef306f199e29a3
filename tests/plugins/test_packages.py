"""Real distributions on the path of a fresh process, found through their entry points."""

import json
import os
import subprocess
import sys

import pytest

CRITERION = """
import attrs, treekit

@attrs.frozen
class Mine(treekit.Impurity):
    q: float = 2.0

    def impurity(self, shares):
        return 1 - (shares**self.q).sum(axis=0)
"""
HOOK = "\n@treekit.hookimpl\ndef {}:\n    return {}\n"
GOOD = CRITERION + HOOK.format("treekit_criteria()", "{'mine': Mine}")
PACKAGES = {
    "a-absent": ("import no_such_library", "failed to load: ModuleNotFoundError: No module named 'no_such_library'"),
    "a-exits": ("raise SystemExit('no licence')", "failed to load: SystemExit: no licence"),
    "a-misspelt": (
        CRITERION + HOOK.format("treekit_criterias()", "{'lost': Mine}"),
        "implements the unknown hook 'treekit_criterias'; did you mean 'treekit_criteria'",
    ),
    "a-unmarked": (GOOD.replace("@treekit.hookimpl", ""), "defines 'treekit_criteria' without @treekit.hookimpl"),
    "a-arguments": (CRITERION + HOOK.format("treekit_criteria(extra)", "{}"), "failed to load: PluginValidationError"),
    "a-raises": (CRITERION + HOOK.format("treekit_criteria()", "1 / 0"), "failed in treekit_criteria: ZeroDivision"),
    "a-wrong-kind": (
        CRITERION + HOOK.format("treekit_leaves()", "{'odd': Mine}"),
        "offers the leaf 'odd', which is not a class of that kind",
    ),
    "a-takes-gini": (
        CRITERION + HOOK.format("treekit_criteria()", "{'gini': Mine, 'spared': Mine}"),
        "offers the criterion 'gini', a name that treekit has taken",
    ),
    "m-good": (GOOD + HOOK.format("treekit_presets()", "{'my_preset': {'criterion': 'mine(q=3)'}}"), None),
    "z-takes-mine": (GOOD, "offers the criterion 'mine', a name that m-good has taken"),
}
USER = """
import json, sys, warnings
import attrs, joblib, treekit
from treekit.registry import registry

assert "treekit.testing" not in sys.modules

@attrs.frozen
class InScript(treekit.Impurity):
    q: float = 2.0

    def impurity(self, shares):
        return 1 - (shares**self.q).sum(axis=0)

def fit(criterion):
    model = treekit.Algorithm(criterion=criterion).fit([[0], [1], [2]], ["a", "b", "b"])
    return model.spec["criterion"], model.predict([[0], [2]]).tolist()

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    seen = {"owners": {name: entry.package for name, entry in registry().entries["criterion"].items()}}
seen["warnings"] = [str(one.message) for one in caught]
seen["preset"] = str(treekit.preset("my_preset").criterion)
try:
    treekit.Algorithm(criterion="lost")
except treekit.ConfigError as error:
    seen["error"] = str(error)
treekit.load_plugins("local.py")
local = treekit.Algorithm(criterion="local(q=4)").criterion
seen["workers"] = joblib.Parallel(2)(joblib.delayed(fit)(one) for one in ["mine(q=3)", InScript(q=5), local])
seen["checked"] = treekit.testing.check(InScript())[-1]
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    for package, (source, _) in PACKAGES.items():
        module = package.replace("-", "_")
        (site / f"{module}.py").write_text(source)
        (info := site / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[treekit]\nplugin = {module}\n")
    home = tmp_path_factory.mktemp("home")
    (home / "user.py").write_text(USER)
    (home / "local.py").write_text(GOOD.replace("'mine'", "'local'"))
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, "user.py"], cwd=home, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("package", PACKAGES)
def test_each_problem_is_reported_once_with_its_package(seen, package):
    reports, problem = [one for one in seen["warnings"] if one.startswith(f"plugin {package} ")], PACKAGES[package][1]
    assert [problem in report for report in reports] == ([True] if problem else [])


def test_a_broken_plugin_stops_no_other_and_replaces_nothing(seen):
    owners = {"gini": "treekit", "mine": "m-good", "spared": "a-takes-gini"}
    assert {name: seen["owners"][name] for name in owners} == owners
    assert seen["preset"] == "mine(q=3)"


def test_asking_for_a_lost_name_tells_of_the_broken_plugins(seen):
    assert "no criterion is named 'lost'" in seen["error"]
    assert "plugin a-misspelt implements the unknown hook" in seen["error"]


def test_workers_take_installed_specs_and_classes_from_scripts_and_files(seen):
    assert seen["workers"] == [[spec, ["a", "b"]] for spec in ("mine(q=3)", "InScript(q=5)", "local(q=4)")]


def test_a_class_in_a_script_is_checked_after_a_plain_import(seen):
    assert seen["checked"].startswith("criterion InScript works beside")
