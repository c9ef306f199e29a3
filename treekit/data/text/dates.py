"""Dates and times as people write them."""

import datetime as dt
import math
import re
from contextlib import suppress
from functools import lru_cache

import numpy as np

from treekit.arrays import Array, Floats
from treekit.data.table import Unit
from treekit.data.text.texts import Texts
from treekit.data.times import DAY, microseconds_of

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: at + 1 for at, name in enumerate(_MONTHS.split()) for size in (3, 4, 9)}
_MONTH = "|".join(sorted(_MONTH_NUMBERS, key=len, reverse=True))
_CLOCK = (
    r"(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)"
)
_DAY = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},? )?"
    rf"(?P<first>\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?(?P<gap>[-/.]|\.? |(?<=\d)(?=[a-z]))"
    rf"(?P<second>\d{{1,2}}|{_MONTH})(?:st|nd|rd|th)?(?:[-/.]|[.,]? |(?<=[a-z])(?=\d))(?P<third>\d{{1,4}})"
)
_MOMENT = re.compile(rf"(?:{_DAY}(?:$|t|,? {{1,2}})|(?P<minus>-)(?=\d))?(?:{_CLOCK})?", re.ASCII)
_DAY_NUMBER = re.compile(r"[1-7][0-9]{4}(?:[.,][0-9]+)?")
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", re.ASCII)
_CORRECT = "correct it, list it in `missing`, or list the column in `categorical`"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?", re.ASCII)


def is_moment(text: str) -> bool:
    """Whether it has the shape of a date, of a time or of both."""
    if _ISO.fullmatch(text) or _COMPACT.match(text):
        return True
    if not (parts := _parts(text)):
        return False
    day = [parts[place] or "" for place in ("first", "second", "third")]
    if not all(map(str.isdigit, day)):
        return True
    # 1.2.10 is a version, 10-20-30 and 12 34 56 are codes.
    short = max(map(len, day)) < 4
    possible = any(not math.isnan(_day(*day, order)) for order in ("dmy", "mdy", "ymd"))
    return not short or (possible and parts["gap"] != " " and (parts["gap"] == "/" or min(map(len, day)) == 2))


def read_moments(texts: Texts, unit: Unit | None, order: str | None, usual: str | None) -> tuple[Array, str | None]:
    """A column of dates, of times of day or of durations, and the order of day, month and year that it shows.

    `unit` is the kind that is expected, if any. A given `order` must fit, and a `usual` one decides where two would.
    """
    labels = [_COMPACT.sub(r"\1-\2-\3T\4:\5:\6", label) for label in texts.labels]
    if unit in ("date", "datetime"):  # the model expects dates, so 20240311 is one
        labels = [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", label) for label in labels]
    if unit in (None, "date", "datetime") and all(map(_ISO.fullmatch, labels)):
        with suppress(ValueError):  # such as 30 February, which is found and named below
            return texts.spread(np.array(labels, "M8[us]"), np.datetime64("NaT", "us")), order
    parts = list(map(_parts, labels))
    dated = unit in ("date", "datetime") if unit else any(part and part["first"] for part in parts)
    fault = f"cannot read {{}} as a {'date' if dated else 'time'}"
    if dated:  # which day it is depends on whether its workbook counts from 1900 or from 1904
        day_numbers = [bool(_DAY_NUMBER.fullmatch(label)) for label in labels]
        texts.refuse(day_numbers, "{} is no date, but may be a spreadsheet's day number", "format it as a date there")
    texts.refuse([not part or bool(part["first"]) != dated for part in parts], fault, _CORRECT)
    found = list(filter(None, parts))
    values = np.array([_clock(part) for part in found], np.float64)
    if dated:
        days, order = _days(texts, found, order, usual)
        values += days
    texts.refuse(np.isnan(values), fault, _CORRECT)
    if dated and not unit and all(max(len(part["first"]), len(part["third"])) < 4 for part in found):
        _check_century(texts, values)
    if dated or unit == "duration" or ((values < 0) | (values >= DAY)).any():
        kind = "M8[us]" if dated else "m8[us]"
        return texts.spread(values.astype(np.int64).view(kind), np.array("NaT", kind)), order
    times = [(dt.datetime.min + dt.timedelta(microseconds=value)).time() for value in values.tolist()]
    return texts.spread(np.array(times, object), None), None


def _parts(text: str) -> re.Match[str] | None:
    return _MOMENT.fullmatch(text.lower()) if text else None


def _days(texts: Texts, parts: list[re.Match[str]], order: str | None, usual: str | None) -> tuple[Floats, str | None]:
    """Take the one order that fits the whole column. It comes back too, unless another gives the same days."""
    orders = [order] if order else list(dict.fromkeys([usual or "dmy", "dmy", "mdy"]))
    if not (order or usual) and all(part["gap"].startswith(".") for part in parts if len(part["first"]) < 4):
        orders = ["dmy"]  # nobody writes the month first with full stops
    days = [part.group("first", "second", "third") for part in parts]
    readings = {one: np.array([_day(*day, one) for day in days]) for one in orders}
    best = min(orders, key=lambda one: int(np.isnan(readings[one]).sum()))
    texts.refuse(
        np.isnan(readings[best]), "cannot read {} as a date", _CORRECT + ", or give the `date_order`" * (not order)
    )
    for other in orders:
        if best not in (other, usual) and not np.isnan(readings[other]).any():
            fault = "{} may have the day or the month first"
            texts.refuse(readings[other] != readings[best], fault, 'set `date_order` to "dmy" or "mdy"')
            return readings[best], None
    return readings[best], best


def _check_century(texts: Texts, values: Floats) -> None:
    """Two-digit years run from 1969 to 2068. That tears a column apart unless its widest gap lies between the two."""
    years = values / DAY / 365.25
    if np.diff(np.sort(years)).max(initial=0) > 100 - np.ptp(years):
        fault = "the two-digit year of {} may lie in either century"
        texts.refuse(values == values.max(), fault, "write the years in full")


@lru_cache(maxsize=100_000)
def _day(first: str, second: str, third: str, order: str) -> float:
    if first in _MONTH_NUMBERS:
        order = "mdy"
    elif len(first) > 2:
        order = "ymd"
    elif (second in _MONTH_NUMBERS and order == "mdy") or (len(third) > 2 and second in _MONTH_NUMBERS):
        order = "dmy"
    day = dict(zip(order, (first, second, third), strict=True))
    try:
        year = dt.datetime.strptime(day["y"], "%y" if len(day["y"]) == 2 else "%Y").year
        return microseconds_of(dt.date(year, _MONTH_NUMBERS.get(day["m"]) or int(day["m"]), int(day["d"])))
    except ValueError:
        return math.nan


def _clock(parts: re.Match[str]) -> float:
    """Microseconds since midnight, in UTC if the text names a zone."""
    hours, minutes, seconds = (int(parts[name] or 0) for name in ("hours", "minutes", "seconds"))
    if (parts["half"] and hours > 12) or (parts["first"] and hours > 24):
        return math.nan
    if parts["half"]:
        hours = hours % 12 + 12 * (parts["half"] == "p")
    if zone := parts["zone"]:
        hours, minutes = hours - int(zone), minutes - int(zone[0] + (parts["zone_minutes"] or "0"))
    value = ((hours * 60 + minutes) * 60 + seconds) * 1e6 + int((parts["fraction"] or "").ljust(6, "0")[:6])
    return -value if parts["minus"] else value % DAY if zone and not parts["first"] else value
