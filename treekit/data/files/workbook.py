"""Excel workbooks."""

import csv
import datetime as dt
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import attrs
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from treekit.data.files.delimited import find_header, read_delimited
from treekit.data.files.header import HEAD_ROWS, known_cells
from treekit.data.files.options import Options, Wanted
from treekit.data.files.sheet import Row, Sheet
from treekit.data.limits import check_limit
from treekit.data.text.numerals import EITHER_MARK, SET_MARK, decimal_mark, is_numeral
from treekit.data.text.texts import fold, tidy
from treekit.errors import DataError, nearest

# A formula with no value after it. One that was calculated and gave "" is marked as text.
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def read_workbook(data: bytes, options: Options) -> Sheet:
    """Cells are written out as text, so that a sheet follows the same rules as the CSV file saved from it."""
    try:
        if archive := zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None:
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise DataError("is a zip archive but no Excel workbook; unpack it, or save it as xlsx or CSV")
            check_limit("unpacked, it", sum(part.file_size for part in archive.infolist()), "bytes")
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options)
        if archive and "xl/workbook.xml" in archive.namelist():
            _refuse_uncalculated(archive, sheet.name)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise DataError(f"is not a readable workbook ({error})") from None
    options = attrs.evolve(options, separator=",")
    as_points = _as_csv(sheet, ".")
    decimal = options.decimal or _decimal_mark(sheet, *find_header(as_points, ",", options)[1:], options)
    data = as_points if decimal == "." else _as_csv(sheet, decimal)
    return read_delimited(data, attrs.evolve(options, decimal=decimal), "row")


def _as_csv(sheet: CalamineSheet, decimal: str) -> bytes:
    """A line for each row, down to the last that is filled: a worksheet's range may run on below its table."""
    rows = [cells for _, cells in _rows(sheet, decimal)]
    while rows and not "".join(rows[-1]).strip():
        rows.pop()
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")


def _choose_sheet(book: CalamineWorkbook, options: Options) -> CalamineSheet:
    """The one asked for, or else the only visible one that has cells, or the only one that names the target."""
    tabs = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        for tab in tabs:
            if fold(tab.name) == fold(options.sheet):
                return book.get_sheet_by_name(tab.name, load_merged_cells=True)
        raise DataError(f"has no `sheet` {options.sheet!r}; {nearest(options.sheet, (tab.name for tab in tabs))}")
    sheets = [
        book.get_sheet_by_name(tab.name, load_merged_cells=True)
        for tab in tabs
        if tab.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        hidden = ", ".join(tab.name for tab in tabs if tab.visible != SheetVisibleEnum.Visible)
        raise DataError(f"is empty but for hidden sheets ({hidden}); choose one with `sheet`" if hidden else "is empty")
    known = options.known_names()
    found = [max(known_cells(row[1], known) for row in islice(_rows(sheet, "."), HEAD_ROWS)) for sheet in sheets]
    sheets = [sheet for sheet, count in zip(sheets, found, strict=True) if count == max(found)]
    if len(sheets) > 1:
        raise DataError(f"has several sheets ({', '.join(sheet.name for sheet in sheets)}); choose one with `sheet`")
    return sheets[0]


def _refuse_uncalculated(archive: zipfile.ZipFile, name: str) -> None:
    """Libraries save formulas without their values, and calamine gives such a cell as an empty one."""
    tabs = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [value for tab in tabs if tab.get("name") == name for key, value in tab.items() if key.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = tuple("/" + link.get("Target", "").lstrip("/") for link in links if link.get("Id") in ids)
    for part in archive.namelist():
        if f"/{part}".endswith(parts) and (cell := _UNCALCULATED.search(archive.read(part))):
            raise DataError(
                f"the formula in cell {cell[1].decode()} was never calculated; "
                "open the file in a spreadsheet program and save it"
            )


def _decimal_mark(sheet: CalamineSheet, names: list[str], header: int, options: Options) -> str:
    """That of the numbers that are stored as text. Those stored as numbers have none, so they do not show it."""
    marked = {at: dict[str, int]() for at, wanted in options.plan(names)[0].items() if wanted.maybe_numbers}
    markers, skip = options.markers(Wanted("")), set(options.skip)
    for line, cells in islice(enumerate(sheet.iter_rows(), 1), header, None):
        for at, found in marked.items() if line not in skip else ():
            if type(cell := cells[at]) is str and ("," in cell or "." in cell) and tidy(cell) not in markers:
                found.setdefault(tidy(cell), line)
    if mark := decimal_mark(marked.values(), "\t", options.usual_decimal):
        return mark
    at = next(at for at, found in marked.items() if not decimal_mark([found], "\t"))
    cell, line = next((cell, line) for cell, line in marked[at].items() if "," in cell and is_numeral(cell))
    raise DataError(f'column "{names[at]}", row {line}: {cell!r} {EITHER_MARK}; {SET_MARK}')


def _rows(sheet: CalamineSheet, decimal: str) -> Iterator[Row]:
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    left = sheet.start[1] if sheet.start else 0  # the rows come without the empty columns on their left
    merged = {(top, first - left): bottom for (top, first), (bottom, _) in sheet.merged_cell_ranges if first >= left}
    running: dict[int, tuple[int, Any]] = {}
    for line, cells in enumerate(rows, 1):
        for at, cell in enumerate(cells if merged else ()):  # a cell merged downwards belongs to each of its rows
            if (line - 1, at) in merged:
                running[at] = merged[line - 1, at], cell
            elif at in running and line - 1 <= running[at][0]:
                cells[at] = running[at][1]
        yield line, [cell if type(cell) is str else _text(cell, decimal) for cell in cells]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, dt.timedelta):
        hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours}{str(rest)[1:]}"
    return str(getattr(cell, "value", cell))  # an error, such as #N/A, has its text as a value
