from treekit.api import hookimpl
from treekit.selectors.best import Best
from treekit.selectors.c45 import C45
from treekit.selectors.conditional import Conditional
from treekit.selectors.unbiased import Unbiased


@hookimpl
def treekit_selectors() -> dict[str, type]:
    return {
        "best": Best,
        "c45": C45,
        "conditional": Conditional,
        "unbiased": Unbiased,
    }
