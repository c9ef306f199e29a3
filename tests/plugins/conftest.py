import pytest

from treekit.registry import registry


@pytest.fixture(autouse=True)
def _registry_as_it_was():
    entries = {kind: dict(own) for kind, own in registry().entries.items()}
    yield
    registry().entries = entries
