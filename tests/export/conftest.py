import pytest

import treekit
from tests.export import kinds


@pytest.fixture(params=kinds.MAKERS)
def case(request):
    """A model of each kind, and rows to ask it about."""
    return kinds.kind(request.param)


@pytest.fixture(scope="session")
def tennis(datasets):
    return treekit.preset("c45").fit(*treekit.read(datasets / "play-tennis.csv", target="play"))


@pytest.fixture
def pyplot():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
