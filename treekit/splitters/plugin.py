from treekit.api import hookimpl
from treekit.splitters.binary import Binary
from treekit.splitters.multiway import Multiway


@hookimpl
def treekit_splitters() -> dict[str, type]:
    return {"binary": Binary, "multiway": Multiway}
