import numpy as np
import pytest

from treekit.data import Categorical, read


def _listed(column):
    cells = column.tolist()
    return cells if isinstance(column, Categorical) else [None if cell != cell else cell for cell in cells]


@pytest.fixture(scope="session")
def as_lists():
    """What `read` returned as a dict of lists, the target last, with None for a missing cell."""

    def convert(X, y=None):
        columns = X if y is None else {**X, y.name: y}
        assert all(isinstance(column, Categorical | np.ndarray) for column in columns.values())
        return {name: _listed(column) for name, column in columns.items()}

    return convert


@pytest.fixture
def read_text(tmp_path, as_lists):
    """Write a file and read it as a dict of lists."""

    def write_and_read(content, target=None, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return as_lists(*read(path, target, **options))

    return write_and_read
