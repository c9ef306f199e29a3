from treekit.api import hookimpl
from treekit.missing.impute import Impute
from treekit.missing.placing import Learned, Separate
from treekit.missing.simple import Drop, Fractional, Majority
from treekit.missing.surrogate import Surrogate


@hookimpl
def treekit_missing_policies() -> dict[str, type]:
    return {
        "drop": Drop,
        "fractional": Fractional,
        "surrogate": Surrogate,
        "majority": Majority,
        "learned": Learned,
        "impute": Impute,
        "separate": Separate,
    }
