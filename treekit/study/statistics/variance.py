"""How much of the variance among cells is due to each factor, and to each pair of factors."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from treekit.arrays import Floats, Ints
from treekit.study.statistics.paired import NOISE

Term = tuple[int, ...]


def variance_shares(scores: Floats, levels: Ints) -> tuple[dict[Term, float], float, float] | None:
    """From scores (units, cells) and levels (cells, factors): the shares of the terms, and two more that make up 1.

    The variance is that among cells within a unit, which is a data set or a fold. The last two shares are those of
    higher interactions, and of what differs from unit to unit. None if all cells score alike.

    In a full grid these are the sums of squares of the analysis of variance. Where cells are lacking, a term's sum
    depends on the order of the terms, so it is the mean over one order and its reverse, factors before pairs.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    if abs(centred).max() <= NOISE * abs(scores).max():
        return None
    means = centred.mean(axis=0) / np.sqrt((centred**2).sum() / len(scores))
    factors = range(levels.shape[1])
    singles: list[Term] = [(factor,) for factor in factors]
    pairs: list[Term] = list(combinations(factors, 2))
    indicators = {term: _indicators(levels[:, term]) for term in [*singles, *pairs]}

    def explained(terms: list[Term]) -> float:
        if not terms:
            return 0
        model = sparse.hstack([indicators[term] for term in terms], format="csr")
        return float(((model @ lsqr(model, means, atol=1e-12, btol=1e-12, iter_lim=10_000)[0]) ** 2).sum())

    shares = dict.fromkeys(indicators, 0.0)
    for before, terms in ([], singles), (singles, pairs):
        for order in terms, terms[::-1]:
            steps = np.diff([explained(before + order[:count]) for count in range(len(order) + 1)])
            for term, step in zip(order, steps.tolist(), strict=True):
                shares[term] += max(step, 0) / 2
    common = float((means**2).sum())
    return shares, max(common - sum(shares.values()), 0), max(1 - common, 0)


def _indicators(levels: Ints) -> sparse.csr_array:
    group = np.unique(levels, axis=0, return_inverse=True)[1].ravel()
    return sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
