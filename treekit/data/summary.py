"""How each column of a table is taken, for the user to check."""

from typing import Any

import attrs
import numpy as np

from treekit.arrays import Floats
from treekit.data.encode import Marks, encode_table
from treekit.data.identifiers import looks_like_identifier
from treekit.data.table import Feature
from treekit.data.times import describe_value


@attrs.frozen
class ColumnSummary:
    """`kind` is numeric, categorical, ordered, date, datetime, time or duration. `values` is a range or examples."""

    name: str
    kind: str
    n_distinct: int
    n_missing: int
    values: str
    identifier: bool  # it seems to name the rows, so a tree could learn it by heart


def summarize(X: Any, categorical: Marks = None) -> list[ColumnSummary]:
    """One summary for each column of anything that can be fitted."""
    table = encode_table(X, categorical)
    return [_summary(feature, cells) for feature, cells in zip(table.features, table.values.T, strict=True)]


def _summary(feature: Feature, cells: Floats) -> ColumnSummary:
    known = cells[~np.isnan(cells)]
    distinct = np.unique(known)
    if feature.categories is None:
        kind: str = feature.unit or "numeric"
        values = " to ".join(dict.fromkeys(describe_value(feature, end) for end in (*distinct[:1], *distinct[-1:])))
    else:
        kind = "ordered" if feature.ordered else "categorical"
        values = ", ".join([*(describe_value(feature, code) for code in distinct[:4]), *["..."][: len(distinct) > 4]])
    identifier = looks_like_identifier(feature, cells)
    return ColumnSummary(feature.name, kind, len(distinct), len(cells) - len(known), values, identifier)
