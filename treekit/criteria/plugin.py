from treekit.api import hookimpl
from treekit.criteria.absolute_error import AbsoluteError
from treekit.criteria.contingency import ChiSquare, GStatistic
from treekit.criteria.contrasts import Orthogonality, Twoing
from treekit.criteria.dkm import DKM
from treekit.criteria.entropy import Deviance, Entropy, GainRatio
from treekit.criteria.gini import Gini
from treekit.criteria.misclassification import Misclassification
from treekit.criteria.normalized import Mantaras, NormalizedGain
from treekit.criteria.pillai import Pillai
from treekit.criteria.poisson import Poisson
from treekit.criteria.random import Random
from treekit.criteria.sd_reduction import SDReduction
from treekit.criteria.squared_error import SquaredError


@hookimpl
def treekit_criteria() -> dict[str, type]:
    return {
        "gini": Gini,
        "entropy": Entropy,
        "gain_ratio": GainRatio,
        "squared_error": SquaredError,
        "deviance": Deviance,
        "misclassification": Misclassification,
        "twoing": Twoing,
        "chi_square": ChiSquare,
        "g_statistic": GStatistic,
        "mantaras": Mantaras,
        "normalized_gain": NormalizedGain,
        "dkm": DKM,
        "orthogonality": Orthogonality,
        "sd_reduction": SDReduction,
        "poisson": Poisson,
        "absolute_error": AbsoluteError,
        "pillai": Pillai,
        "random": Random,
    }
