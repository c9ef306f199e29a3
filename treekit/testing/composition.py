"""Every strategy works beside every built-in, unless one of the two objects."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import attrs

from treekit.algorithm import Algorithm
from treekit.api import Ensemble
from treekit.engine import Dataset
from treekit.errors import ConfigError, DataError
from treekit.registry import STRATEGY_KINDS, Strategy, registry
from treekit.registry.strategy import title_of
from treekit.testing.breach import examining

FEW_TREES = 3


def partners(strategy: Strategy) -> Iterator[Strategy]:
    """The built-ins of the other kinds, with their default parameters, except that an ensemble has few trees."""
    for kind in STRATEGY_KINDS:
        if kind != strategy.kind:
            entries = registry().entries[kind].values()
            yield from (shortened(entry.value()) for entry in entries if entry.package == "treekit")


def shortened(strategy: Strategy) -> Strategy:
    if isinstance(strategy, Ensemble) and getattr(strategy, "trees", 0) > FEW_TREES:
        return attrs.evolve(strategy, trees=FEW_TREES)  # type: ignore[misc]
    return strategy


def host(strategy: Strategy, **fields: Any) -> Algorithm:
    """The default algorithm with this strategy in it, and one other part changed if the strategy objects to it."""
    fields[strategy.kind] = strategy
    try:
        return Algorithm(**fields)
    except ConfigError:
        for partner in partners(strategy):
            if (strategy.kind, partner.kind) == ("criterion", "leaf"):  # it has to work with the leaf that it names
                continue
            with suppress(ConfigError):
                return Algorithm(**dict[str, Any]({partner.kind: partner}), **fields)
        raise


def check_composition(strategy: Strategy, base: Algorithm, data: Dataset) -> set[str]:
    """Returns the partners that it has run with. To be quick, a fit takes one of each kind at once."""
    waiting = [partner for partner in partners(strategy) if _joined(base, partner)]
    met: list[Strategy] = []
    while waiting:
        algorithm, team = base, dict[str, Strategy]()
        for partner in waiting:
            if partner.kind not in team and (joined := _joined(algorithm, partner)):
                algorithm, team[partner.kind] = joined, partner
        waiting = [partner for partner in waiting if partner not in team.values()]
        met += _run(strategy, base, list(team.values()), data)
    return set(map(title_of, met))


def _joined(algorithm: Algorithm, partner: Strategy) -> Algorithm | None:
    try:
        return algorithm.replace(**{partner.kind: partner})
    except ConfigError:
        return None


def _run(strategy: Strategy, base: Algorithm, team: list[Strategy], data: Dataset) -> list[Strategy]:
    """The partners that took the data. If the team fails, each is tried alone, to find the one that matters."""
    try:
        model = base.replace(**{partner.kind: partner for partner in team}).fit_encoded(data)
        model.predictor.predict(data.table.values)
    except Exception as error:
        met = [ran for partner in team for ran in _run(strategy, base, [partner], data)] if len(team) > 1 else []
        if isinstance(error, ConfigError | DataError):
            return met
        with examining(strategy, f"beside {' and '.join(map(title_of, team))}"):
            raise
    return team
