"""The checks, in order."""

from collections.abc import Iterator
from typing import Any

from treekit.algorithm import Algorithm
from treekit.api import Criterion, Ensemble, Grower, Pruner
from treekit.engine import Dataset
from treekit.errors import ConfigError, DataError, nearest
from treekit.registry import STRATEGY_KINDS, Strategy, registry, resolve, specs
from treekit.registry.strategy import title_of
from treekit.testing.breach import Breach, examining
from treekit.testing.calls import same
from treekit.testing.cases import Case, Run, cases
from treekit.testing.composition import check_composition, host, shortened
from treekit.testing.declarations import check_declarations
from treekit.testing.ensembles import check_ensemble
from treekit.testing.growers import DEPTH, check_grower
from treekit.testing.methods import check_methods, watching
from treekit.testing.value import check_value, state_of, twin


def check(
    strategy: Strategy | str, kind: str | None = None, *, X: Any = None, y: Any = None, extra: Any = None
) -> list[str]:
    """Test that a strategy keeps its contract, by growing trees with it on small, awkward tables.

    A strategy may refuse a table by raising a `DataError`, so long as it accepts one for each of its tasks. If it needs
    a special target, it should define `example_target`.

    Parameters
    ----------
    strategy : Strategy or str
        An instance or a spec.
    kind : str, optional
        Such as "criterion", if strategies of several kinds share the name. By default all of them are checked.
    X, y, extra : optional
        Data to use in place of the small tables. In those, any side column holds 0 or 1 at random.

    Returns
    -------
    list of str
        A line for each property that held.

    Raises
    ------
    ContractError
        If the strategy breaks its contract. The message says how.

    Examples
    --------
    >>> held = treekit.testing.check("gini")
    """
    lines = []
    for one in _named(strategy, kind):
        given = None if X is None and y is None else Case("your data", _encoded(one, X, y, extra))
        lines += [f"{title_of(one)} {line}" for line in _check(shortened(one), given)]
    return lines


def _named(given: object, kind: str | None) -> list[Strategy]:
    kinds = STRATEGY_KINDS
    if kind not in (None, *kinds):
        raise ConfigError(f"kind cannot be {kind!r}; {nearest(kind, kinds)}")
    if isinstance(given, Strategy):
        return [given]
    if isinstance(given, type) and issubclass(given, Strategy):
        raise ConfigError(f"check needs an instance, not a class: write {given.__name__}()")
    if not isinstance(given, str):
        raise ConfigError(f"check needs a strategy or its spec, not {given!r}")
    name = specs.parse(given)[0]
    entries = [entry for each in kinds if kind in (None, each) for entry in registry().entries[each].values()]
    if found := [resolve(entry.value, given) for entry in entries if entry.name == name]:
        return found
    names = nearest(name, [entry.name for entry in entries])
    raise ConfigError("; ".join([f"no {kind or 'strategy'} is named {name!r}", names, *registry().problems]))


def _encoded(strategy: Strategy, X: Any, y: Any, extra: Any) -> Dataset:
    return Dataset.encode(X, y, host(strategy).implied_task, extra=extra)


def _check(strategy: Strategy, given: Case | None) -> list[str]:
    with examining(strategy):
        lines = list(check_value(strategy))
        state = state_of(strategy)
    declared: dict[str, None] = {}
    taken, refused, partners = [], [], set()
    for task in [given.data.target.task] if given else strategy.tasks:
        if isinstance(strategy, Criterion) and strategy.for_task(task) != strategy:
            refused.append(f"stands for {strategy.for_task(task)} in {task}")
            continue
        with examining(strategy, f"for {task}"):
            algorithm, tables = host(strategy, task=task, max_depth=4), [given] if given else cases(strategy, task)
        accepted: list[Case] = []
        for case in tables:
            with examining(strategy, f"on {case.name}"):
                try:
                    declared |= dict.fromkeys(_check_on(strategy, algorithm, case.data))
                except (DataError, ConfigError) as refusal:
                    if case is tables[-1] and not accepted:
                        raise Breach(
                            f"refuses every table; define example_target, or give X and y: {refusal}"
                        ) from refusal
                    refused.append(f"refuses {case.name}: {refusal}")
                    continue
                if state_of(strategy) != state:
                    raise Breach("keeps state: its fields change during a fit")
            accepted.append(case)
        hardest = next((case for case in accepted if "weights" in case.name), accepted[0])
        with examining(strategy, f"on {hardest.name}"):
            _grow_in_full(strategy, task, hardest)
        partners |= check_composition(strategy, algorithm.replace(max_depth=2), hardest.data)
        taken += accepted
    return [
        *lines,
        f"returns sound numbers of the right shapes on {len(taken)} table{'s' * (len(taken) > 1)}",
        *refused,
        "is deterministic, keeps no state and writes to no input",
        *([] if isinstance(strategy, Pruner | Ensemble) else ["treats each node apart from the rest of the batch"]),
        *([f"is what it declares: {', '.join(declared)}"] if declared else []),
        f"works beside {len(partners)} built-in strategies",
    ]


def _check_on(strategy: Strategy, algorithm: Algorithm, data: Dataset) -> Iterator[str]:
    """Yields the declarations that were put to the test."""
    if isinstance(strategy, Ensemble):
        yield from check_ensemble(strategy, algorithm, data)
        return
    if isinstance(strategy, Grower):
        yield from check_grower(strategy, algorithm, data)
        return
    run = Run.of(algorithm.replace(pruner=watching(strategy)) if isinstance(strategy, Pruner) else algorithm, data)
    check_methods(strategy, run)
    yield from check_declarations(strategy, run)


def _grow_in_full(strategy: Strategy, task: str, case: Case) -> None:
    """Down to the smallest nodes, once here and once as a worker process would."""
    depth = 3 if isinstance(strategy, Pruner) else None  # one that cross-validates would take too long
    depth = DEPTH if isinstance(strategy, Grower) else depth
    here, there = (
        host(one, task=task, max_depth=depth).fit_encoded(case.data).predictor for one in (strategy, twin(strategy))
    )
    if not same(here, there, exactly=True):
        raise Breach("is not deterministic: the same fit gives another tree the second time")
