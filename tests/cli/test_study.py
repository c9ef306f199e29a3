import csv
from pathlib import Path

import pytest

STUDY = """
folds = 2
repeats = 1
baselines = { other = "%s" }
data.d = { file = "d.csv", target = "y" }
"""
LIBRARY = """
from sklearn.dummy import DummyClassifier

class %s(DummyClassifier):
    pass
"""


@pytest.fixture(autouse=True)
def data(file):
    file("d.csv", "x,y 1,a 2,a 3,a 4,a 5,a 6,a 7,b 8,b")


@pytest.mark.parametrize(("name", "imported"), [("Defined", False), ("Imported", True)])
def test_a_plugins_file_may_supply_a_baseline_alone(run, file, monkeypatch, tmp_path, name, imported):
    monkeypatch.syspath_prepend(tmp_path)
    file("other_library.py", LIBRARY % name)
    plugin = file("mine.py", "import other_library\n" if imported else LIBRARY % name)
    assert "--plugins" in run("study", file("s.toml", STUDY % name), status=1).err
    run("study", "s.toml", "--plugins", plugin)
    rows = csv.DictReader(Path("runs/s/report/results.csv").read_text().splitlines())
    assert [row["accuracy"] for row in rows if row["baseline"]] == ["0.75", "0.75"]


def test_report_needs_neither_the_study_nor_its_data(run, file):
    first = run("study", file("s.toml", STUDY % "DummyClassifier"))
    for gone in "s.toml", "d.csv", "runs/s/fits.sqlite", "runs/s/report/index.html":
        Path(gone).unlink()
    assert run("report", "runs/s").out == first.out
    assert Path("runs/s/report/index.html").is_file()
    assert "finished" in run("report", "runs", status=1).err
