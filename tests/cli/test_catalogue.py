"""`list`, `check` and files of plugins."""

import pytest

from treekit.registry import registry

PLUGIN = '''
import attrs, treekit

@attrs.frozen
class Mine(treekit.Impurity):
    """My [bold]own[/bold] impurity.

    power: how sharp it is.
    """

    power: float = 2.0

    def impurity(self, shares):
        return {}

@treekit.hookimpl
def treekit_criteria():
    return {{"mine": Mine}}
'''
SOUND = PLUGIN.format("1 - (shares**self.power).sum(axis=0)")


def test_everything_registered_is_listed(run):
    listed, entries = run("list").out, run("list", "--json").json["entries"]
    expected = [(kind, name) for kind, found in registry().entries.items() for name in found]
    assert [(entry["kind"], entry["name"]) for entry in entries] == expected
    assert all(f"\n  {name}" in listed for _, name in expected)
    assert "error_based(confidence=0.25, raising=True, slack=0.1)  [treekit]" in listed
    assert "pruner=['collapse', 'error_based']" in listed


@pytest.mark.parametrize("word", ["pruner", "pruners"])
def test_one_kind(run, word):
    assert {entry["kind"] for entry in run("list", word, "--json").json["entries"]} == {"pruner"}


def test_one_name_is_explained_in_full(run, file, tmp_path):
    listed = run("list", "mine", "--plugins", file("mine.py", SOUND)).out
    assert all(text in listed for text in ("mine(power=2.0)", "My [bold]own[/bold] impurity.", "power: how sharp"))
    [entry] = run("list", "mine", "--json").json["entries"]
    assert (entry["parameters"], entry["package"]) == ({"power": 2.0}, str(tmp_path / "mine.py"))
    assert "did you mean 'ccp'" in run("list", "cccp", status=1).err


def test_problems_of_plugins_are_reported(run, monkeypatch):
    monkeypatch.setattr(registry(), "problems", [])
    registry().add(lambda: 1 / 0, "treekit-broken")
    done = run("list")
    assert done.err == "warning: plugin treekit-broken failed to load: ZeroDivisionError: division by zero\n"
    assert "gini" in done.out
    assert len(run("list", "--json").json["problems"]) == 1


def test_a_file_of_plugins_works_in_fit_and_check(run, file, datasets):
    command = "fit", datasets / "iris.csv", "--target", "class", "--pruner", "none"
    mine = run(*command, "--criterion", "mine(power=2)", "--plugins", file("mine.py", SOUND))
    assert mine.out == run(*command, "--criterion", "gini").out
    assert run("check", "mine", "--plugins", "mine.py").out.endswith("mine keeps its contract.\n")


def test_check_fails_a_broken_strategy(run, file):
    done = run("check", "mine", "--plugins", file("mine.py", PLUGIN.format("shares[0] * float('nan')")), status=1)
    assert done.out == ""
    assert "NaN" in done.err.splitlines()[-1]


def test_a_plugins_exception_keeps_its_traceback(run, file, datasets):
    plugins = file("mine.py", PLUGIN.format("int('x')"))
    with pytest.raises(ValueError, match="raised in the criterion mine") as caught:
        run("fit", datasets / "iris.csv", "--target", "class", "--criterion", "mine", "--plugins", plugins)
    assert caught.traceback[-1].name == "impurity"
    assert 'mine.py", line 14, in impurity' in run("check", "mine", status=1).err


def test_a_file_that_fails_to_load_keeps_its_traceback(run, file):
    lines = run("list", "--plugins", file("mine.py", "x = 1\nx / 0\n"), status=1).err.splitlines()
    assert any('mine.py", line 2' in line for line in lines)
    assert lines[-1].startswith("error: plugin ")
