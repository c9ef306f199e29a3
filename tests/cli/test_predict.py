import csv
import io
import sqlite3
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treekit


@pytest.fixture
def saved(run, file):
    def saved(text, *options):
        run(
            "fit",
            file("train.csv", text),
            "--target",
            "y",
            "--preset",
            "cart",
            "--pruner",
            "none",
            "--out",
            "tree.json",
            *options,
        )
        return "tree.json"

    return saved


def test_a_file_is_read_with_the_models_column_types(run, saved, file):
    tree = saved("code,y 007,a 7,b 12,c A1,c", "--categorical", "code")
    assert run("predict", tree, file("new.csv", "extra,CODE 1,7 2,12")) == (0, "prediction\nb\nc\n", "")
    assert run("predict", tree, "-", stdin=b"code\n007\n").out == "prediction\na\n"


def test_probabilities_and_an_unseen_category(run, saved, file):
    tree = saved("kind,y oak,p oak,p oak,p elm,q elm,q", "--missing", "fractional")
    done = run("predict", tree, file("new.csv", "kind fir elm"), "--probabilities")
    assert done.out == "prediction,probability_p,probability_q\np,0.6,0.4\nq,0.0,1.0\n"
    assert "such as 'fir', in 1 row" in done.err


def test_a_column_that_the_tree_never_tests_gets_no_warning(run, saved, file):
    assert run("predict", saved("x,town,y 1,u,a 2,u,b"), file("new.csv", "x,town 1,u 2,v")).err == ""


def test_kept_columns_are_the_files_own_text(run, saved):
    piped = b"id,x\n007,1.50\nNA,2.0\n,3\n"
    done = run("predict", saved("x,y 1,0 3,1"), "-", "--keep", "id", "--keep", "x", stdin=piped)
    assert done.out == "id,x,prediction\n007,1.50,0\nNA,2.0,0\n,3,1\n"


def test_an_empty_last_row_gets_its_prediction_and_is_pointed_out(run, saved, file):
    tree = saved("x,z,y 1,u,a 2,u,a 3,u,b")
    done = run("predict", tree, file("new.csv", "x,z 3,u , 3,u ,"), "--keep", "x")
    assert done.out == "x,prediction\n3,b\n,a\n3,b\n,a\n"
    assert "ends in 1 row with none of the model's columns filled" in done.err
    assert run("predict", tree, file("new.csv", "x,z , 3,")).err == ""


def test_a_duration_past_a_day_does_not_wrap_round(run, saved, file):
    tree = saved("wait,y 1:00,short 20:00,long")
    assert run("predict", tree, file("new.csv", "wait 25:00 0:30 -0:10")).out == "prediction\nlong\nshort\nshort\n"


def test_a_column_that_was_empty_in_training_takes_anything(run, saved, file):
    assert run("predict", saved("x,note,y 1,,a 2,,b"), file("new.csv", "x,note 2,tall")) == (0, "prediction\nb\n", "")


def test_a_file_without_a_header(run, saved, file):
    options = "--no-header", "--ignore", "x0", "--keep", "x0"
    assert run("predict", saved("x,y 1,a 3,b"), file("new.csv", "k1,3"), *options).out == "x0,prediction\nk1,b\n"


def test_text_stays_text_for_a_spreadsheet_and_json_is_exact(run, saved, file):
    labels = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "-", "-5", "<=50K", 'a,"b"']
    text = io.StringIO()
    csv.writer(text).writerows([("x", "=id", "y"), *((row, label, label) for row, label in enumerate(labels))])
    command = "predict", saved(text.getvalue(), "--ignore", "=id", "--categorical", "y"), "train.csv", "--keep", "=id"
    written = ["'=1+1", "'@SUM(A1)", "'+cmd", "'-2+3", *labels[4:]]
    assert list(csv.reader(io.StringIO(run(*command).out))) == [["'=id", "prediction"], *([it, it] for it in written)]
    assert run(*command, "--json").json == [{"=id": label, "prediction": label} for label in labels]


def test_numbers_are_written_in_full(run, saved, file):
    tree = saved("x,y,z 1,-0.1234567890123,1 2,1e-20,2", "--target", "z")
    printed = run("predict", tree, file("new.csv", "x 1 2")).out
    assert printed == "prediction_y,prediction_z\n-0.1234567890123,1.0\n1e-20,2.0\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tree.json train.csv --probabilities", "is a regression tree"),
        ("tree.json train.csv --keep name", "which --keep names"),
        ("tree.json other.csv", "has no column 'x'"),
        ("tree.json clash.csv --keep prediction", "a column of the result"),
        ("train.csv tree.json", "a file that treekit fit --out wrote"),
    ],
)
def test_errors(run, saved, file, command, message):
    saved("x,y 1,0.5 2,1.5"), file("other.csv", "u,v a,b"), file("clash.csv", "x,prediction 1,2")
    assert message in run("predict", *command.split(), status=1).err


def test_show_in_every_format(run, saved):
    tree = saved("x,y 1,a 2,a 3,b")
    model = treekit.load(tree)
    assert run("show", tree).out == f"{model}\n"
    assert "if x > 2.5 then y = b" in run("show", tree, "--format", "rules").out
    assert run("show", tree, "--format", "dot").out.strip() == model.to_dot().strip()
    assert run("show", tree, "--format", "html").out.strip() == model.to_html().strip()
    assert ElementTree.fromstring(run("show", tree, "--format", "svg").out).tag.endswith("svg")
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE people (x REAL); INSERT INTO people VALUES (9), (0)")
    query = run("show", tree, "--format", "sql", "--table", "people").out
    database.row_factory = sqlite3.Row
    assert [row["prediction"] for row in database.execute(query)] == ["b", "a"]
    database.close()


def test_show_names_its_own_option_for_the_rest_of_a_tree(run, saved):
    assert "--max-depth 2 shows them all" in run("show", saved("x,y 1,a 2,b 3,a"), "--max-depth", 1).out


def test_keep_says_why_row_names_cannot_be_kept(run, saved, file):
    tree = saved("x,y 1,a 2,b")
    assert "name their column" in run("predict", tree, file("r.csv", '"",x "p",1'), "--keep", "", status=1).err


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_show_draws_a_picture_for_a_paper(run, saved, monkeypatch, tmp_path, kind, start):
    tree = saved("x,y 1,a 2,b")
    with (tmp_path / "picture").open("w") as file, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", file)
        run("show", tree, "--format", kind)
        patch.setattr(file, "isatty", lambda: True)
        assert f"> tree.{kind}" in run("show", tree, "--format", kind, status=2).err
    assert (tmp_path / "picture").read_bytes().startswith(start)


def test_a_marker_of_missing_cells_is_remembered(run, file):
    data = file("d.csv", "x,y 1,a 8,b 9,b -999,b")
    run("fit", data, "--target", "y", "--na", "-999", "--preset", "id3", "--missing", "majority", "--out", "tree.json")
    assert run("predict", "tree.json", data).out.split() == ["prediction", "a", "b", "b", "b"]


def test_a_carriage_return_in_a_kept_cell_is_quoted(run, file):
    run("fit", file("d.csv", "x,y 1,a 2,a"), "--target", "y", "--out", "tree.json")
    pq.write_table(pa.table({"x": [1], "note": ["a\rb"]}), "new.parquet")
    assert run("predict", "tree.json", "new.parquet", "--keep", "note").out == 'note,prediction\n"a\rb",a\n'
