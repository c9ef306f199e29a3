import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import treekit
from treekit import Study
from treekit.cli.app import run

EXAMPLES = Path(__file__).parents[2] / "examples" / "studies"
TEXT = """title = "Été"
folds = 2
repeats = 1
base = { preset = "c45", max_depth = "none" }

[vary]
max_depth = [1, "None"]
pruner.confidence = [0.1, 0.4]

[baselines]
near = ["StandardScaler", "KNeighborsClassifier(n_neighbors=3)"]

[data.iris]
file = "iris.csv"
target = "class"
ignore = ["sepalwidth"]
"""
seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def file(datasets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    shutil.copy(datasets / "iris.csv", folder)
    return folder / "study.toml"


def load(file, text, encoding="utf-8"):
    file.write_bytes(text.encode(encoding, errors="replace"))
    return Study.load(file)


def test_a_file_says_what_python_says(file, untimed):
    by_hand = Study(
        data={"iris": treekit.read(file.parent / "iris.csv", "class", ignore="sepalwidth")},
        base="c45",
        vary={"max_depth": [1, None], "pruner.confidence": [0.1, 0.4]},
        baselines={"near": ["StandardScaler", "KNeighborsClassifier(n_neighbors=3)"]},
        folds=2,
        repeats=1,
    )
    assert untimed(load(file, TEXT).run()) == untimed(by_hand.run())


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_however_it_is_saved(file, encoding, end):
    study = load(file, TEXT.replace("\n", end), encoding)
    assert (study.title, study.dry_run()) == ("Été", load(file, TEXT).dry_run())


@pytest.mark.parametrize(("name", "cells"), [("demo", 6), ("grid", 54), ("c45-to-cart", 32)])
def test_the_examples_load(name, cells):
    layout = Study.load(EXAMPLES / f"{name}.toml").layout
    assert (len(layout.cells), layout.impossible) == (cells, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("folds = 2", "folds = two"), "line 2"),
        (TEXT.replace("folds", "Folds"), "did you mean 'folds'"),
        (TEXT.replace("[vary]", '[vary]\npruner = ["ccp"]'), "put a dotted name in quotes"),
        (TEXT.replace("iris.csv", "absent.csv"), "there is no file"),
        (TEXT.replace("iris.csv", "."), "there is no file"),
        (TEXT + "seed = 1", "no setting 'seed'"),
        ('plugins = ["mine.py"]', "runs no code"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 200_000 + "a = 1", "nested too deeply"),
        ("#" * 500_001, "more than 500,000 bytes"),
    ],
    ids=range(10),
)
def test_a_fault_is_named_with_the_file(file, text, message):
    with pytest.raises(treekit.TreekitError, match=rf"study\.toml: .*{re.escape(message)}"):
        load(file, text)


@seeded
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text("[]{}=.,'\"\\\n#-+019aen \0é", max_size=6))
def test_no_edit_crashes_the_reader(file, at, cut, inserted):
    with suppress(treekit.TreekitError):
        assert load(file, re.sub("near.*", "", TEXT[:at] + inserted + TEXT[at + cut :])).n_fits > 0


KEYS = [
    *[
        "base",
        "vary",
        "design",
        "algorithms",
        "to",
        "conditions",
        "baselines",
        "task",
        "folds",
        "repeats",
        "seed",
        "metrics",
        "alpha",
        "title",
        "data",
    ],
    *(
        f"vary.{key}"
        for key in ["pruner", "pruner.alpha", "criterion", "loss", "priors", "missing_cells", "missing_cells.rate"]
    ),
    *(f"base.{key}" for key in ["preset", "pruner", "task", "class_weight", "max_features", "count", "self"]),
    *(f"conditions.{key}" for key in ["missing_cells", "label_noise", "train_size"]),
    *(
        f"data.d.{key}"
        for key in [
            "groups",
            "folds",
            "sample_weight",
            "positive",
            "categorical",
            "skip",
            "names",
            "ignore",
            "encoding",
        ]
    ),
]
WORDS = ["", "none", "cart", "ccp", "mar(rate=[])", "class", "sepalwidth", "\0", "__import__('os')", "one_at_a_time"]
VALUES = st.recursive(
    st.sampled_from(["true", "nan", "inf", "-1", "0", "2", "0.5", "9" * 400, "2020-01-01", *map(json.dumps, WORDS)]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.builds("{{{} = {}}}".format, st.sampled_from(["preset", "pruner", "a", "X"]), inner)
    ),
    max_leaves=5,
)


@seeded
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
@example({"base.self": "0"})
def test_no_value_crashes_the_reader(file, values):
    lines = {"data.d.file": "'iris.csv'", "data.d.target": "'class'"} | values
    with suppress(treekit.TreekitError):
        assert load(file, "\n".join(f"{key} = {value}" for key, value in lines.items())).dry_run()


def test_the_command_prints_the_findings_and_tells_of_failures(file, tmp_path, capsys):
    load(file, TEXT.replace("pruner.confidence = [0.1, 0.4]", "train_size = [50, 500]"))
    assert run(["study", str(file), "--out", str(tmp_path / "dry"), "--dry-run"]) == 0
    assert "max_depth=1 | train_size=50\n" in capsys.readouterr().out
    assert not (tmp_path / "dry").exists()
    assert run(["study", str(file), "--out", str(tmp_path)]) == 3
    printed = capsys.readouterr().out
    assert printed.startswith("- 6 of 12 fits failed, most often with: DataError: train_size is 500")
    assert printed.endswith(f"Report: {tmp_path / 'report' / 'index.html'}\n")
    assert run(["study", str(tmp_path / "absent.toml")]) == 1
    assert "absent.toml: cannot be opened" in capsys.readouterr().err
