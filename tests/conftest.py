import os
from pathlib import Path

import pytest

from treekit.kernel import KERNELS

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def datasets():
    """The data sets that come with the repository."""
    return ROOT / "datasets"


@pytest.fixture(scope="session")
def shared():
    """The larger data sets and reference trees, which are kept beside the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "reference").is_dir():
        stop = pytest.fail if os.environ.get("TREEKIT_REQUIRE_SHARED") else pytest.skip
        stop("needs the data and reference trees in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def one_signature_for_each_kernel():
    """A second one means compiling twice, and a cache that two processes can corrupt."""
    yield
    assert not {one.py_func.__qualname__: one.signatures for one in KERNELS if len(one.signatures) > 1}
