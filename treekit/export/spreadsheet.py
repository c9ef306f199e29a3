"""Keeps text in a CSV file from being run."""

import re
from typing import Any

# A spreadsheet runs a cell that starts like this, unless it is a plain number or a sign alone.
_FORMULA = re.compile(r"(?![-+](\d*\.?\d+([eE][-+]?\d+)?)?\Z)(\s*[-+=@]|[\t\r])")


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
