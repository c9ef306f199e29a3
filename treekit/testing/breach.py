"""How a check fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from treekit.errors import ContractError
from treekit.registry import Strategy
from treekit.registry.strategy import title_of


class Breach(Exception):
    """What the strategy has done wrong, as the rest of a sentence that begins with its name."""


@contextmanager
def examining(strategy: Strategy, where: str = "") -> Iterator[None]:
    """Whatever goes wrong inside becomes a `ContractError` that names the strategy and the circumstances."""
    try:
        yield
    except Exception as error:
        what = str(error) if isinstance(error, Breach) else f"fails: {type(error).__name__}: {error}"
        cause = error.__cause__ if isinstance(error, Breach) else error
        raise ContractError(f"{title_of(strategy)} {what}" + (f" [{where}]" if where else "")) from cause
