"""Holds a strategy to its contract: `check(Tsallis())`, or `check("tsallis(q=2)")`."""

from treekit.testing.checking import check

__all__ = ["check"]
