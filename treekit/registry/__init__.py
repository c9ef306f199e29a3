"""Strategies by name: their common base, their specs, and the plugins that provide them."""

from treekit.registry.hooks import KINDS, STRATEGY_KINDS, hookimpl
from treekit.registry.parameters import choice, flag, number, whole
from treekit.registry.plugins import Entry, Registry, registry
from treekit.registry.strategy import Strategy, blame, checked, resolve

__all__ = [
    "KINDS",
    "STRATEGY_KINDS",
    "Entry",
    "Registry",
    "Strategy",
    "blame",
    "checked",
    "choice",
    "flag",
    "hookimpl",
    "number",
    "registry",
    "resolve",
    "whole",
]
