"""Dates in the patterns of Java, which an ARFF file declares."""

import datetime as dt
import math
import re
from contextlib import suppress
from itertools import count

import numpy as np

from treekit.arrays import Array
from treekit.data.text.texts import Texts
from treekit.data.times import microseconds_of
from treekit.errors import DataError

# Java's date patterns in strptime's terms: a whole field where its length matters, and otherwise its letter.
_DATE_FIELDS = {
    **{"yyyy": "%Y", "y": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A", "E": "%a"},
    **{"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "z": "%z", "Z": "%z", "X": "%z"},
}


def date_pattern(line: int, java: str) -> str:
    def translate(part: re.Match[str]) -> str:
        if not part["letter"]:
            return part[0].replace("%", "%%").strip("'") or "'"
        if field := _DATE_FIELDS.get(part[0]) or _DATE_FIELDS.get(part["letter"]):
            return field
        raise DataError(f"line {line}: cannot read {part[0][:9]!r} in a date's pattern; declare the attribute a string")

    pattern = re.sub(r"'[^']*'|(?P<letter>[A-Za-z])(?P=letter)*|%", translate, java)
    if "%d" in pattern and "%M" in pattern and not re.search("%[mbBHI]", pattern):
        raise DataError(f"line {line}: in the date pattern {java[:40]!r}, m is the minute; write M for the month")
    return pattern


def read_patterned(texts: Texts, pattern: str) -> Array:
    """A column of dates whose pattern the file declares, in strptime's letters but with Java's meaning."""
    # As in Weka, the year is 1970 where the pattern has none.
    fields = re.findall("%.", pattern)  # in which %% is a per cent sign
    year, full = ("", pattern) if "%y" in fields or "%Y" in fields else ("1970 ", f"%Y {pattern}")
    forms = {full: "%y" in fields}  # and whether each has a year of two digits
    forms.setdefault(re.sub("%.", lambda field: "%Y" if field[0] == "%y" else field[0], full), False)
    now = dt.datetime.now()
    earliest = now.replace(year=now.year - 80)  # the century that two-digit years fall in starts here
    fraction = len(re.findall("[0-9]+", now.strftime(pattern.partition("%f")[0] + "0"))) if "%f" in fields else 0

    def moment(label: str) -> float:
        if "%z" in fields:
            label = re.sub(r"(UTC|GMT)(?P<offset>[-+])?", lambda zone: zone["offset"] or "Z", label)
        if fraction:  # it counts milliseconds, so 7.5 is 7.005
            place = count(1)
            label = re.sub("[0-9]+", lambda digits: digits[0].zfill(3 * (next(place) == fraction)), label)
        for form, short in forms.items():
            with suppress(ValueError, re.error):  # the latter if a field comes twice
                found = dt.datetime.strptime(year + label, form)
                if short:
                    found = found.replace(year=earliest.year + (found.year - earliest.year) % 100)
                    found = found.replace(year=found.year + 100 * (found.replace(tzinfo=None) < earliest))
                return microseconds_of(found)
        return math.nan

    values = np.array(list(map(moment, texts.labels)))
    texts.refuse(np.isnan(values), "{} does not fit the date pattern that is declared for it", "correct either")
    return texts.spread(values.astype(np.int64).view("M8[us]"), np.datetime64("NaT", "us"))
