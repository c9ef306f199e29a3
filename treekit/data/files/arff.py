"""Weka's ARFF, dense and sparse, and KEEL's dialect of it."""

import datetime as dt
import re
from collections.abc import Iterator

from treekit.data.files.java_dates import date_pattern
from treekit.data.files.options import Options
from treekit.data.files.sheet import Row, Sheet, collect
from treekit.data.limits import check_shape
from treekit.data.table import Feature
from treekit.data.text.texts import Texts
from treekit.errors import DataError

# As in Weka, a comma is white space, and a no-break space is not.
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_TOKEN = re.compile(rf"""%.*|{_QUOTED.pattern}|[{{}}]|[^\s,{{}}%'"][^\s,{{}}%]*|['"].*""", re.ASCII)
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
Lines = Iterator[tuple[int, list[str]]]


def read_arff(text: str, options: Options) -> Sheet:
    lines = _lines(text, set(options.skip))
    names, kinds, patterns = _header(lines)
    # A few bytes of sparse rows can stand for any number of cells.
    check_shape("it", len(re.findall(r"(?m)^[ \t,]*\{", text)), len(names))
    columns, numbers = collect(_rows(lines, kinds, patterns), len(names), strip=False)
    for at, cells in columns.items():
        if kinds[at] == Feature("") and isinstance(cells, Texts):
            columns[at] = cells.without({"NaN", "nan"})
    return Sheet(
        names,
        columns,
        lambda row: f"line {numbers[row]}",
        declared=dict(enumerate(kinds)),
        markers=frozenset(),
        date_patterns=patterns,
    )


def _lines(text: str, skip: set[int]) -> Lines:
    """The number and the tokens of each line that has any. Quotes stay on, to tell '?' from ?."""
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if tokens and number not in skip:
            if tokens[-1][0] in "'\"" and not _QUOTED.fullmatch(tokens[-1]):
                raise DataError(f"line {number}: a quote is opened and never closed")
            yield number, tokens


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda m: chr(int(m[1], 8)) if m[1] else _CONTROLS.get(m[2], m[2]), token[1:-1])


def _header(lines: Lines) -> tuple[list[str], list[Feature], dict[int, str]]:
    names: list[str] = []
    kinds: list[Feature] = []
    patterns: dict[int, str] = {}
    for line, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and names and not rest:
            return names, kinds, patterns
        if keyword.lower() == "@attribute" and len(rest) > 1:
            kinds.append(_kind(line, rest[1:]))
            if kinds[-1].unit and rest[2:]:
                patterns[len(names)] = date_pattern(line, " ".join(map(_unquote, rest[2:])))
            names.append(_unquote(rest[0]))
        elif keyword.lower() not in ("@relation", "@input", "@inputs", "@output", "@outputs"):  # the last are KEEL's
            raise DataError(
                f"line {line}: expected '@attribute NAME TYPE' or, after those, '@data'; got {keyword[:40]!r}"
            )
    raise DataError("has no @data line, so it is not a whole ARFF file")


def _kind(line: int, tokens: list[str]) -> Feature:
    word = tokens[0].lower().partition("[")[0]  # KEEL adds a range
    if word in ("numeric", "real", "integer"):
        return Feature("")
    if word in ("string", "date"):
        return Feature("", ()) if word == "string" else Feature("", unit="datetime")
    if word != "{" or "}" not in tokens:
        raise DataError(f"line {line}: cannot read the type {tokens[0][:40]!r}; use numeric, string, date or {{a, b}}")
    categories = tuple(map(_unquote, tokens[1 : tokens.index("}")]))
    if len(set(categories)) < len(categories):
        raise DataError(f"line {line}: a value is declared twice")
    return Feature("", categories, declared=True)


def _rows(lines: Lines, kinds: list[Feature], patterns: dict[int, str]) -> Iterator[Row]:
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = ["0" if kind.categories is None else next(iter(kind.categories), None) for kind in kinds]
    zeros = [_EPOCH.strftime(patterns.get(at, "%Y-%m-%d")) if kinds[at].unit else zero for at, zero in enumerate(zeros)]
    for line, tokens in lines:
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            if not re.fullmatch(r"1(\.0*)?", tokens[-2]):
                raise DataError(f"line {line}: rows with weights in braces are not read; make the weight an attribute")
            tokens = tokens[:-3]
        cells = [
            None if token in ("?", "<null>") else token if token[0] not in "'\"" else _unquote(token)
            for token in tokens
        ]
        if tokens[0] == "{":
            cells = _expand(line, tokens, cells, zeros)
        elif len(cells) != len(kinds):
            raise DataError(
                f"line {line} has {len(cells)} values, but there are {len(kinds)} attributes; "
                "quote a value that has spaces, write ? for a missing one, or `skip` the line"
            )
        yield line, cells


def _expand(line: int, tokens: list[str], cells: list[str | None], zeros: list[str | None]) -> list[str | None]:
    indices = [int(token) if re.fullmatch("[0-9]{1,9}", token) else len(zeros) for token in tokens[1:-1:2]]
    if (
        tokens[-1] != "}"
        or len(tokens) % 2
        or max(indices, default=0) >= len(zeros)
        or len(set(indices)) < len(indices)
    ):
        raise DataError(f"line {line}: a sparse row is {{index value, ...}}, each index once and below {len(zeros)}")
    row = zeros.copy()
    for index, cell in zip(indices, cells[2:-1:2], strict=True):
        row[index] = cell
    return row
