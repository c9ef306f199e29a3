"""A strategy is a value: frozen, without state, and the same after pickling or printing."""

import copy
from collections.abc import Iterator
from typing import Any, cast

import attrs
import cloudpickle

from treekit.registry import Strategy, registry, specs
from treekit.testing.breach import Breach


def check_value(strategy: Strategy) -> Iterator[str]:
    if not (
        isinstance(strategy.tasks, tuple)
        and strategy.tasks
        and set(strategy.tasks) <= registry().entries["task"].keys()
    ):
        raise Breach(f'declares tasks = {strategy.tasks!r}; give a tuple of tasks, such as ("classification",)')
    if "__attrs_attrs__" not in vars(type(strategy)) or not _is_frozen(strategy):
        raise Breach("is not a frozen value; put @attrs.frozen on its class")
    try:
        hash(strategy)
    except TypeError as error:
        raise Breach(f"cannot be hashed ({error}); keep its parameters in numbers, text and tuples") from None
    yield "is a frozen value"

    if twin(strategy) != strategy:
        raise Breach("is not equal to itself after pickling")
    yield "survives pickling"

    try:
        again = type(strategy)(**specs.parse(str(strategy))[1])
    except (TypeError, ValueError) as error:
        raise Breach(f"does not come back from its spec: {error}") from None
    if again != strategy:
        raise Breach(f"does not come back from its spec, which gives {again!r} for {strategy!r}")
    yield "comes back from its spec"


def twin(strategy: Strategy) -> Strategy:
    """The strategy as a worker process gets it."""
    try:
        cloudpickle.dumps(strategy)
        # A deep copy takes the same steps as unpickling, which here would rewrite the methods of a notebook's class.
        return copy.deepcopy(strategy)
    except Exception as error:
        raise Breach(f"cannot be pickled, so it cannot reach a worker process: {error}") from error


def state_of(strategy: Strategy) -> str:
    """What its fields hold, those that are no parameters too."""
    return repr([getattr(strategy, field.name, None) for field in attrs.fields(cast(Any, type(strategy)))])


def _is_frozen(strategy: Strategy) -> bool:
    try:
        strategy.tasks = strategy.tasks  # type: ignore[misc]
    except attrs.exceptions.FrozenError:
        return True
    return False
