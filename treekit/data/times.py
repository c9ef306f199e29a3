"""Dates, times and durations.

Values are in microseconds: since 1970-01-01 UTC for dates, since midnight for times, and elapsed for durations.
"""

import datetime as dt
import math
from typing import Any

import numpy as np

from treekit.arrays import Array, Floats
from treekit.data.table import Feature, Unit

DAY = 86_400_000_000
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


def unit_of(kind: type) -> Unit | None:
    if issubclass(kind, dt.date | np.datetime64):
        return "datetime"
    if issubclass(kind, dt.timedelta | np.timedelta64):
        return "duration"
    return "time" if issubclass(kind, dt.time) else None


def microseconds(cells: Array) -> Floats:
    """Of an array of NumPy's dates or durations."""
    whole = cells.astype(f"{cells.dtype.kind}8[us]").view(np.int64)
    return np.where(np.isnat(cells), np.nan, whole)


def microseconds_of(cell: Any) -> float:
    """Of one date, time or duration; NaN for None."""
    if cell is None:
        return math.nan
    if isinstance(cell, np.generic):
        return float(microseconds(np.asarray(cell)))
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_EPOCH, cell)
    if isinstance(cell, dt.datetime):
        cell = cell.replace(tzinfo=None) - _EPOCH - (cell.utcoffset() or dt.timedelta())
    elif isinstance(cell, dt.date):
        cell = cell - _EPOCH.date()
    return float(cell // _MICROSECOND)


def describe_value(feature: Feature, value: float, upward: bool = False) -> str:
    """A cell or a threshold as the user would write it: a category, a date, a time or a number.

    A threshold between two dates, times or ordered categories becomes the lower one, so that `x <= value` still holds
    for the same cells. For `x < value`, round it `upward`.
    """
    if math.isnan(value):
        return "missing"
    if math.isinf(value) or (feature.unit is None and feature.categories is None):
        return repr(float(value)).removesuffix(".0")
    whole = math.ceil if upward else math.floor
    if feature.categories is not None:
        return str(feature.categories[whole(value)])
    if feature.unit == "date":
        return str(np.datetime64(whole(value / DAY), "D"))
    if feature.unit == "duration":
        return f"{'-' if value < 0 else ''}{abs(whole(value)) * _MICROSECOND}"
    day, _, clock = str(np.datetime64(whole(value), "us")).removesuffix(".000000").partition("T")
    return clock if feature.unit == "time" else f"{day} {clock}"
