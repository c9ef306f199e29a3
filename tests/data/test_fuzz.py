"""Whatever a file holds, reading it gives a table or a DataError."""

import csv
import io
import os
import warnings
from contextlib import suppress
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from treekit.data import encode_table, read
from treekit.data.files import delimited
from treekit.errors import DataError, DataWarning

SCALE = int(os.environ.get("TREEKIT_FUZZ_SCALE", "1"))
CELLS = [
    *["1", "-2.5", "1,5", "1.234", "1,234", "007", "1e999", "9007199254740993", "12%", "$3", "(4)", "1_0", "٣", "²"],
    *["+1", ".5", "1.", "inf", "-0", "0x1", "1d2", "1e00001", "1.0"],
    *["2024-01-31", "0000-00-00", "01/02/03", "31.12.9999", "1 May 24", "may may 1", "9:30 pm", "999999:00", "0:00+99"],
    *["a", "A", "y", "", " ", " 1", "?", "NA", "é", "\u00a0", "\t", '"', "'", "a\nb"],
]
MARKS = [*",;:.|\t\n\r\\{}% ", "\n\n", ". ", "\ufeff", "@data\n", "@attribute x ", "date", "continuous", "ignore"]
pieces = st.sampled_from(CELLS + MARKS) | st.text(max_size=3)


def fuzz(examples):
    return settings(max_examples=examples * SCALE, derandomize=True, database=None, deadline=None)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.integers(0, 6)) :]
    return text


@st.composite
def tables(draw):
    kinds = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).map(st.sampled_from)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=draw(st.sampled_from(",;\t")))
    writer.writerows([("x", "z", "y"), *draw(st.lists(st.tuples(draw(kinds), draw(kinds), draw(kinds)), max_size=5))])
    return file.getvalue()


def outcome(text, target, **options):
    """The table as lists, or None if it is refused."""
    with suppress(DataError), warnings.catch_warnings(action="ignore", category=DataWarning):
        X, y = read(io.BytesIO(text.encode(errors="replace")), target, **options)
        table = encode_table(X)
        assert y is None or len(y) == len(table)
        return table.features, repr(table.values.tolist()), y is None or y.tolist()


targets = st.sampled_from([None, "y", -1])


@fuzz(200)
@given(tables().flatmap(damaged), targets)
def test_delimited(text, target):
    outcome(text, target)


@fuzz(300)
@given(tables() | tables().flatmap(damaged), targets)
def test_the_quick_way_gives_the_same_numbers(text, target):
    expected = outcome(text, target, header=1)
    with patch.multiple(delimited, QUICK_CELLS=0):
        assert outcome(text, target, header=1) == expected


ARFF = """@relation r
@attribute x real
@attribute d date 'd/M/y'
@attribute y {a,'b c'}
@data
1,1/2/2024,a
{0 2,2 'b c'}
"""


@fuzz(200)
@given(damaged(ARFF), targets)
def test_arff(text, target):
    outcome(text, target, format="arff")


@fuzz(200)
@given(damaged("a, b.\nx: continuous.\nz: p, q\\.r.\n"), damaged("1, p, a.\n?, q\\.r, b\n"), targets)
def test_c45(names, data, target):
    outcome(data, target, names=io.BytesIO(names.encode(errors="replace")))


@fuzz(100)
@given(st.text("yMdHhmsSEazD'%-: é\\(", max_size=12), pieces)
def test_arff_date_patterns(pattern, cell):
    outcome(f'@attribute d date "{pattern}"\n@data\n{{}}\n"{cell}"', None)
