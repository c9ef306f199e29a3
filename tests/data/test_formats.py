import datetime as dt
import gzip
import io
import json
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from treekit.data import Feature, encode_table, read
from treekit.errors import DataError

TWINS = {
    "weather.nominal.arff": "play-tennis",
    "weather.numeric.arff": "weather-numeric",
    "contact-lenses.arff": "contact-lenses",
    "iris.arff": "iris",
    "labor.arff": "labor",
    "vote.arff": "vote",
    "hypothyroid.arff": "hypothyroid",
    "labor.sparse.arff": "labor",
    "labor.data": "labor",
    "labor.names": "labor",
}


@pytest.fixture(scope="module")
def described(shared):
    return json.loads((shared / "data/datasets.json").read_text())


def assert_declares(X, y, entry):
    features = encode_table(X).features
    assert [feature.name for feature in features] == entry["features"]
    assert {feature.name: list(feature.categories) for feature in features if feature.declared} == entry["categorical"]
    assert (y.name, list(y.categories), y.declared) == (entry["target"], entry["classes"], True)


@pytest.mark.parametrize("name", TWINS)
def test_each_format_gives_the_data_of_its_csv_twin(shared, described, as_lists, name):
    entry = described[TWINS[name]]
    X, y = read(shared / "data/formats" / name, entry["target"])
    assert as_lists(X, y) == as_lists(*read(shared / "data" / entry["file"], entry["target"]))
    assert_declares(X, y, entry)


@pytest.mark.parametrize(("name", "n_rows"), [("adult.data.gz", 32_561), ("adult.test.gz", 16_281)])
def test_adult_reads_exactly(shared, described, as_lists, name, n_rows):
    X, y = read(shared / "data/adult" / name, "income")
    assert_declares(X, y, described["adult"])
    lines = gzip.decompress((shared / "data/adult" / name).read_bytes()).decode().splitlines()
    rows = [line.rstrip(".").split(", ") for line in lines if "," in line]
    assert len(rows) == n_rows
    expected = [
        [None if c == "?" else int(c) if c.isdigit() else c for c in cells] for cells in zip(*rows, strict=True)
    ]
    assert list(as_lists(X, y).values()) == expected


NAMES = r"""| Trees
good, bad.  | the classes
height: continuous.
town: St.Louis, a\,b,
      New   York.
serial: ignore.
code: discrete 20
"""


@pytest.fixture
def read_c45(read_text):
    return lambda data, names=NAMES, **options: read_text(data, names=io.StringIO(names), **options)


def test_c45_escapes_comments_and_keywords(read_c45):
    data = "1.5, St.Louis, 1, 07, good.\n| note\n?, a\\,b, 2, x, bad | why\n\n2., New York, 3, ?, good\n"
    assert read_c45(data, target="grade") == {
        "height": [1.5, None, 2],
        "town": ["St.Louis", "a,b", "New York"],
        "code": ["07", "x", None],
        "grade": ["good", "bad", "good"],
    }
    assert read_c45("1, ?, 1, x")["class"] == [None]
    assert read_c45("a, 1", "x.\nx: a, b.\nz: continuous.", target="x") == {"z": [1], "x": ["a"]}


@pytest.mark.parametrize(
    ("data", "names", "message"),
    [
        ("\n1, Paris, 1, x, good", NAMES, "column \"town\", line 2: 'Paris' is not among the declared"),
        ("1, ?, good", NAMES, "line 1 has 3 values, but its names file calls for 5"),
        ("1, a", "a, b.\n\nx continuous.", "line 3 of its names file"),
        ("1, a", "1. Title: Iris Plants Database", "`format`"),
        ("1, a", "a, b.\nx: continuous.\nz := x + 1.", "line 3 of its names file: C5.0's formulas"),
        ("1, a", "a, b.\nx: continuous.\nattributes excluded: x.", "line 3 of its names file: C5.0's"),
        ("1, a", "a, a.\nx: continuous.", "declared twice"),
    ],
)
def test_c45_faults_are_named(read_c45, data, names, message):
    with pytest.raises(DataError, match=message):
        read_c45(data, names)


def test_the_case_weight_of_c50_is_no_feature_unasked(read_c45):
    names = "a, b.\nx: continuous.\ncase weight: continuous."
    with pytest.raises(DataError, match='"case weight" holds the weights'):
        read_c45("1, 2, a", names)
    assert read_c45("1, 2, a", names, ignore="case weight") == {"x": [1], "class": ["a"]}
    assert read_c45("1, 2, a", names, numeric="case weight")["case weight"] == [2]
    assert read_c45("1, 2, a", names, like=[Feature("x")]) == {"x": [1]}


def test_a_c45_row_runs_on_after_a_comma_and_its_spaces_count_as_one(read_c45):
    data = "1, New\tYork,\n | note\n 1, St.  Mary,\n good.\n2, ?, 2, St. Mary,\n3, ?, 3, x, bad"
    assert read_c45(data) == {
        "height": [1, 2, 3],
        "town": ["New York", None, None],
        "code": ["St. Mary", "St. Mary", "x"],
        "class": ["good", None, "bad"],
    }


def test_the_times_of_c50(read_c45):
    found = read_c45("01:02:03, 2024/03/04 05:06:07, a", "a, b.\nclock: time.\nseen: timestamp.")
    assert found == {"clock": [dt.time(1, 2, 3)], "seen": [dt.datetime(2024, 3, 4, 5, 6, 7)], "class": ["a"]}


def test_a_data_file_without_names_is_csv_unless_it_is_said_to_be_c45(read_text):
    with pytest.raises(DataError, match=r"no \.names file.*`names`.*`format`"):
        read_text("1,a", name="iris.data", format="c45")
    assert read_text("1,a", name="iris.data", header=False) == {"x0": [1], "x1": ["a"]}


ARFF = """% Trees
@RELATION 'some trees'
@attribute size REAL
@attribute 'the kind' {'it\\'s', "?", NA} % odd ones
@attribute note string
@attribute day date "dd/MM/yyyy"
@data
"""


def test_arff_dense_and_sparse(read_text):
    rows = "1.5, '?', ' 5%', 01/02/2024\n?,NA,?,? % unknown\n{2 'a, b', 3 02/02/2024}\n{0 2,1 ?,2 007,3 ?}, {1}"
    assert read_text(ARFF + rows) == {
        "size": [1.5, None, 0, 2],
        "the kind": ["?", "NA", "it's", None],
        "note": [" 5%", None, "a, b", "007"],
        "day": [dt.datetime(2024, 2, 1), None, dt.datetime(2024, 2, 2), None],
    }


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [  # as Weka 3.6 reads them
        ("", "2024-03-04T05:06:07", "2024-03-04T05:06:07"),
        ("yyyy", "2024", "2024-01-01"),
        ("yyyy-MM", "2024-03", "2024-03-01"),
        ("yyyy-dd-MM", "2024-03-04", "2024-04-03"),
        ("ddMMyyyy", "20112012", "2012-11-20"),
        ("yyMMdd", "240304", "2024-03-04"),
        ("yy-MMM-dd", "24-Mar-04", "2024-03-04"),
        ("d/M/yy", "4/3/1924", "1924-03-04"),
        ("d/M/y", "4/3/24", "2024-03-04"),
        ("HH:mm:ss.S", "05:06:07.5", "1970-01-01T05:06:07.005"),
        ("H:m:s.SSSZ", "5:6:7.30+0200", "1970-01-01T03:06:07.030"),
        ("HHmmssSSS", "050607008", "1970-01-01T05:06:07.008"),
        ("\"d'%y'\"", "4%y", "1970-01-04"),
        ("yyyy-DDD", "2024-064", "2024-03-04"),
        ("HH:mm", "05:06", "1970-01-01T05:06"),
        ("'yyyy-MM-dd mm:ss'", "2024-03-04 05:06", "2024-03-04T00:05:06"),
        ("'M/d/yyyy h:mm a'", "3/4/2024 5:06 PM", "2024-03-04T17:06"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2024-03-04T05:06:07.005+0200", "2024-03-04T03:06:07.005"),
        ("'EEE MMM dd HH:mm:ss zzz yyyy'", "Mon Mar 04 05:06:07 UTC 2024", "2024-03-04T05:06:07"),
    ],
)
def test_an_arff_date_follows_its_pattern(read_text, pattern, cell, expected):
    found = read_text(f"@attribute day date {pattern}\n@data\n'{cell}'\n{{}}\n?")
    assert found == {"day": [dt.datetime.fromisoformat(expected), dt.datetime(1970, 1, 1), None]}


@pytest.mark.parametrize("ahead", [-79, 0, 19])
def test_a_two_digit_year_in_arff_lies_in_the_last_80_years_or_the_next_20(read_text, ahead):
    year = dt.date.today().year + ahead
    assert read_text(f"@attribute day date d/M/yy\n@data\n4/3/{year % 100:02}") == {"day": [dt.datetime(year, 3, 4)]}


def test_arff_escapes_spaces_and_nan_are_as_in_weka(read_text):
    rows = r"'\101\b\%\\\'',NaN" + "\na\u00a0b,1,{1.00}\nNaN,2"
    found = read_text("@attribute note string\n@attribute x real\n@data\n" + rows)
    assert found == {"note": ["A\b%\\'", "a\u00a0b", "NaN"], "x": [None, 1, 2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,NA,x,2024-01-02", "line 8: '2024-01-02' does not fit the date pattern"),
        (ARFF.replace("MM", "mm"), "line 6: .* m is the minute"),
        (ARFF.replace("MM", "ww"), "line 6: cannot read 'ww' in a date's pattern"),
        (ARFF + "1,oak,x,?", "column \"the kind\", line 8: 'oak' is not among the declared"),
        (ARFF + "big,NA,x,?", "column \"size\", line 8: cannot read 'big' as a number"),
        (ARFF + "1,NA,x", "line 8 has 3 values, but there are 4 attributes"),
        (ARFF + "1,NA,'x,?", "line 8: a quote"),
        (ARFF + "{4 1}", "line 8: a sparse row"),
        (ARFF + "1,NA,x,?,{2}", "line 8: rows with weights"),
        (ARFF.replace("string", "relational"), "line 5: cannot read the type 'relational'"),
        (ARFF.replace("@data", ""), "no @data line"),
        ("@attribute a real\n" * 10_000 + "@data\n" + "{}\n" * 400_001, "more than 4,000,000,000 cells"),
    ],
    ids=range(12),
)
def test_arff_faults_are_named(read_text, text, message):
    with pytest.raises(DataError, match=message):
        read_text(text)


def parquet(columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def test_parquet_keeps_its_types(read_text):
    columns = {
        'a "count"': [1, None],
        "size": [Decimal("1.5"), None],
        "code": ["7", "NA"],
        "tall": [True, None],
        "day": [dt.date(2024, 3, 4), None],
        "seen": [dt.datetime(2024, 3, 4, 5, tzinfo=dt.timezone(dt.timedelta(hours=2))), None],
        "clock": [dt.time(9), None],
        "nothing": [None, None],
        "no text": pa.array([None, None], "string"),
        "y": [3, 4],
    }
    times = {"day": [dt.datetime(2024, 3, 4), None], "seen": [dt.datetime(2024, 3, 4, 3), None]}
    assert read_text(parquet(columns), "y") == columns | times | {"no text": [None, None]}
    like = [Feature("tall", ("FALSE", "TRUE")), Feature("y", (3, 5)), Feature("day", ("2024-03-04",))]
    assert read_text(parquet(columns), like=like) == {"tall": ["TRUE", None], "y": [3, 4], "day": ["2024-03-04", None]}


def test_parquet_from_pandas_loses_its_index(read_text):
    frame = pd.DataFrame({"x": [1.5, np.nan], "kind": pd.Categorical(["b", "a"])}, index=[7, 3])
    assert read_text(frame.to_parquet()) == {"x": [1.5, None], "kind": ["b", "a"]}


def test_parquet_gives_the_table_of_the_frame_that_was_saved(read_text):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["small", "large", None], ["small", "medium", "large"], ordered=True),
            "kind": pd.Categorical(["oak", "elm", "oak"], ["oak", "elm"]),
            "wait": pd.to_timedelta(["30h", None, "1s"]),
        }
    )
    found, expected = encode_table(read(io.BytesIO(frame.to_parquet()))[0]), encode_table(frame)
    assert found.features == expected.features
    np.testing.assert_array_equal(found.values, [[0, 0, 1.08e11], [2, 1, np.nan], [np.nan, 0, 1e6]])
    assert read_text(frame.to_parquet(), missing="elm")["kind"] == ["oak", None, "oak"]


def test_parquet_takes_enums_for_what_they_are(read_text):
    file = io.BytesIO()
    pl.DataFrame({"kind": pl.Series(["elm"], dtype=pl.Enum(["oak", "elm"]))}).write_parquet(file)
    assert encode_table(read(io.BytesIO(file.getvalue()))[0]).features == (Feature("kind", ("oak", "elm"), True),)


@pytest.mark.parametrize(("length", "start"), [("M", "1970-02-01"), ("Q", "1970-01-01"), ("W", "1970-02-09")])
def test_a_period_is_the_day_it_starts_in_memory_and_in_parquet(length, start):
    frame = pd.DataFrame({"when": pd.PeriodIndex(["1970-02-11", None], freq=length)})
    for table in encode_table(frame), encode_table(read(io.BytesIO(frame.to_parquet()))[0]):
        assert table.features == (Feature("when", unit="date"),)
        np.testing.assert_array_equal(table.values[:, 0], [np.datetime64(start, "us").astype(int), np.nan])


def test_parquet_from_pandas_keeps_codes_as_categories(read_text):
    frame = pd.DataFrame({"plot": pd.Categorical([30, None, 4]), "size": [30, 1, 4]})
    assert encode_table(read(io.BytesIO(frame.to_parquet()))[0]).features == (Feature("plot", (4, 30)), Feature("size"))
    assert read_text(frame.to_parquet())["plot"] == [30, None, 4]


def test_long_decimals_in_parquet_do_not_run_together(read_text):
    file = parquet({"id": [Decimal(2**53), Decimal(2**53 + 1)]})
    with pytest.raises(DataError, match="cannot tell"):
        encode_table(read(io.BytesIO(file))[0])
    assert read_text(file, categorical=["id"]) == {"id": ["9007199254740992", "9007199254740993"]}


def test_parquet_faults_are_named(read_text):
    with pytest.raises(DataError, match=r'column "tags" holds .*`ignore`'):
        read_text(parquet({"tags": [[1]], "x": [1]}))
    assert read_text(parquet({"tags": [[1]], "x": [1]}), ignore="tags") == {"x": [1]}
    with pytest.raises(DataError, match="not a readable Parquet file"):
        read_text(parquet({"x": [1]})[:-20])


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_only_text_shows_the_decimal_mark_of_a_workbook(read_text):
    rows = [["a", "b"], [0.5, 1], ["1,234", 1]]
    with pytest.raises(DataError, match="column \"a\", row 3: '1,234' may have a decimal mark"):
        read_text(workbook(trees=rows))
    assert read_text(workbook(trees=rows), decimal=",")["a"] == [0.5, 1.234]
    assert read_text(workbook(trees=rows), ignore="a") == {"b": [1, 1]}
    assert read_text(workbook(trees=[*rows, [1, "2.5"]]))["a"] == [0.5, 1234, 1]
    assert read_text(workbook(trees=[*rows, *[[1, 1]] * 250, [1, "2,5"]]))["a"][:2] == [0.5, 1.234]


def test_a_worksheet_follows_the_rules_of_csv(read_text):
    rows = [
        [],
        [None, "Trees"],
        [None, "size", "code", "tall", "day", "wait", "Y"],
        [None, 1.234, "007", True, dt.date(2024, 3, 4), dt.timedelta(hours=30), 1],
        [],
        [None, "#N/A", "012", False, "25/12/2023", None, 2],
        [None, " 2,5", None, None, None, dt.timedelta(minutes=5), 1],
    ]
    assert read_text(workbook(notes=[["About"]], trees=rows), "y") == {
        "size": [1.234, None, 2.5],
        "code": [7, 12, None],
        "tall": ["TRUE", "FALSE", None],
        "day": [dt.datetime(2024, 3, 4), dt.datetime(2023, 12, 25), None],
        "wait": [dt.timedelta(hours=30), None, dt.timedelta(minutes=5)],
        "y": [1, 2, 1],
    }


def test_a_worksheet_to_predict_keeps_its_empty_rows_but_the_last(read_text):
    book = workbook(new=[["a", "b"], [1, 2], [], [3, 4], [], [" ", None]])
    assert read_text(book) == {"a": [1, None, 3], "b": [2, None, 4]}


def test_workbook_faults_are_named(read_text):
    book = workbook(train=[["x"], [1]], test=[[], [], ["x"], [2], ["#DIV/0!"]])
    assert read_text(book, sheet="Train") == {"x": [1]}
    for sheet, message in {
        None: r"several sheets \(train, test\); choose one with `sheet`",
        "tset": "did you mean 'test'",
        "test": "column \"x\", row 5: '#DIV/0!' is a spreadsheet's error",
    }.items():
        with pytest.raises(DataError, match=message):
            read_text(book, sheet=sheet)
    with pytest.raises(DataError, match="not a readable workbook"):
        read_text(book[:-50])


def test_a_formula_that_was_never_calculated_is_not_taken_for_a_missing_cell(read_text):
    book = workbook(plain=[["x"], [1]], sums=[["x", "z"], [1, 2], [2, "=A3*2"]])
    assert read_text(book, sheet="plain") == {"x": [1]}
    with pytest.raises(DataError, match="formula in cell B3 was never calculated"):
        read_text(book, sheet="sums")


@pytest.mark.parametrize(("cell", "expected"), [("><f>1+1</f><v>2</v>", 2), (' t="str"><f>""</f><v></v>', None)])
def test_a_formula_stands_for_its_value(read_text, cell, expected):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(sums=[["x", "z"], [1, "=1"]]))) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub('(?<=<c r="B2").*?(?=</c>)', cell, old.read(name).decode()))
    assert read_text(file.getvalue()) == {"x": [1], "z": [expected]}


def test_a_workbook_that_counts_from_1904_with_a_negative_duration_on_a_hidden_sheet(read_text):
    rows = [["day", "late"], [dt.date(2024, 3, 4), dt.timedelta(minutes=-144)]]
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(trees=rows))), io.BytesIO()
    book.epoch, book["trees"].sheet_state = dt.datetime(1904, 1, 1), "hidden"
    book.save(file)
    assert read_text(file.getvalue(), sheet="trees") == {"day": [dt.datetime(2024, 3, 4)], "late": [rows[1][1]]}
    with pytest.raises(DataError, match=r"hidden sheets \(trees\)"):
        read_text(file.getvalue())


def test_a_cell_merged_downwards_belongs_to_each_of_its_rows(read_text):
    book = openpyxl.load_workbook(io.BytesIO(workbook(trees=[[], *([None, "oak", n] for n in range(4))])))
    sheet, file = book["trees"], io.BytesIO()
    sheet["B2"], sheet["C2"], sheet["B5"] = "kind", "size", None
    sheet.merge_cells("B3:B4")
    book.save(file)
    assert read_text(file.getvalue()) == {"kind": ["oak", "oak", None], "size": [1, 2, 3]}
