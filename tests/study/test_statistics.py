from itertools import product

import numpy as np
import pytest
from scipy import stats

import treekit
from treekit.study import compare
from treekit.study.statistics import differences, fewest_data_sets, variance_shares
from treekit.study.statistics.comparison import _friedman
from treekit.study.statistics.paired import holm


def test_the_example_of_demsar(shared):
    found = compare(shared / "reference" / "demsar-2006.csv")
    assert list(found.mean_ranks.values()) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    friedman = found.friedman
    assert (friedman.chi_square, friedman.f) == pytest.approx((9.28, 3.69), abs=5e-3)
    assert friedman.tie_corrected_chi_square == pytest.approx(10.23, abs=5e-3)
    assert friedman.degrees == (3, 39)
    assert friedman.significant
    assert found.names == ("C4.5+m+cf", "C4.5+m", "C4.5+cf", "C4.5")


@pytest.mark.parametrize("rows", [5, 9, 30, 150])
def test_tests_over_data_sets_agree_with_scipy(rows):
    random = np.random.default_rng(rows)
    scores = random.normal(size=(rows, 3)) + np.array([0, 0.2, 0.5])
    scores = scores if rows == 30 else np.round(scores * 2)  # ties and zeros, wherever scipy treats them as we do
    found = compare(dict(zip("abc", scores.T, strict=True)))
    assert found.friedman.tie_corrected_chi_square == pytest.approx(stats.friedmanchisquare(*scores.T).statistic)
    for pair, difference in found.pairs.items():
        one, other = (scores[:, "abc".index(name)] for name in pair)
        assert difference.p == pytest.approx(stats.wilcoxon(one, other).pvalue)
        assert (difference.low, difference.high) == pytest.approx(stats.ttest_rel(one, other).confidence_interval())


def test_the_corrected_t_test_by_hand():
    # The differences 1, 2, 3, 6 have the mean 3 and the variance 14/3, and 1/4 + 1/3 is 7/12.
    found = compare({"a": [2, 4, 6, 10], "b": [1, 2, 3, 4]}, test_ratio=1 / 3).pairs["a", "b"]
    error = (14 / 3 * 7 / 12) ** 0.5
    assert found.p == pytest.approx(2 * stats.t.sf(3 / error, 3))
    assert found.high == pytest.approx(3 + 3.182446 * error)


def test_the_same_difference_on_two_folds_is_no_certainty():
    found = compare({"a": [0.8, 0.7], "b": [0.7, 0.6]}, test_ratio=1).pairs["a", "b"]
    assert (found.p, found.significant) == (0.5, False)
    assert np.isnan(found.low)


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_rounding_is_no_difference():
    found = compare({"a": [0.1 + 0.2] * 8, "b": [0.3] * 8})
    assert found.mean_ranks == {"a": 1.5, "b": 1.5}
    assert [(one.p, one.above, one.below) for one in found.pairs.values()] == [(1, 0, 0)]


def test_a_loss_ranks_the_other_way():
    assert compare({"a": [3, 4], "b": [1, 2]}, higher_is_better=False).names == ("b", "a")


@pytest.mark.parametrize("algorithms", [2, 3, 6])
def test_the_fewest_data_sets_are_just_enough(algorithms):
    needed = fewest_data_sets(algorithms * (algorithms - 1) // 2, 0.05)
    few, enough = (compare(np.outer(np.arange(1, n + 1), np.arange(algorithms))) for n in (needed - 1, needed))
    assert (few.needed, enough.needed) == (needed, None)
    assert not any(one.significant for one in few.pairs.values())
    assert all(one.significant for one in enough.pairs.values())
    assert (few.cliques(), enough.cliques()) == ([(0, algorithms - 1)], [])


def test_cliques_may_overlap():
    wobble = np.tile([1.0, -1.0], 6)
    scores = {"top": np.full(12, 0.2), "middle": 0.1 + wobble, "bottom": np.zeros(12)}
    assert compare(scores).cliques() == [(0, 1), (1, 2)]


def test_agreement_on_two_data_sets_is_not_significant():
    friedman = compare({"a": [3, 3], "b": [2, 2], "c": [1, 1]}).friedman
    assert friedman.permutation_p == pytest.approx(1 / 2, abs=0.01)
    assert not friedman.significant


def test_levels_with_no_effect_are_seldom_significant_over_data_sets():
    random, called = np.random.default_rng(0), 0
    for _ in range(1000):
        scores = random.normal(size=(12, 1)) + random.normal(size=(12, 4)) * random.lognormal(size=(12, 1))
        called += any(one.significant for one in differences(scores, scores[:, 1:] - scores[:, :1], None, 0.05))
    assert 20 <= called <= 60


def test_near_copies_of_equal_algorithms_seldom_make_friedman_significant():
    random = np.random.default_rng(0)
    tables = (random.normal(size=(8, 3)).repeat(10, axis=1) + random.normal(size=(8, 30)) / 10 for _ in range(100))
    found = [_friedman(stats.rankdata(table, axis=1), 0.05) for table in tables]
    assert sum(one.p < 0.05 for one in found) > 15
    assert sum(one.significant for one in found) <= 8


def test_variance_shares_by_hand():
    levels = np.array(list(product(range(2), repeat=3)))
    a, b, c = (2 * levels - 1).T
    common = 3 * a + 2 * b + a * c + a * b * c
    shares, higher, unsteady = variance_shares(np.array([common + c + 50, common - c]), levels)
    assert shares == pytest.approx({(0,): 9 / 16, (1,): 4 / 16, (2,): 0, (0, 1): 0, (0, 2): 1 / 16, (1, 2): 0})
    assert (higher, unsteady) == pytest.approx((1 / 16, 1 / 16))


def test_variance_shares_sum_to_one_where_cells_are_lacking():
    levels = np.array(list(product(range(3), repeat=3)))[5:]
    shares, *rest = variance_shares(np.random.default_rng(0).normal(size=(4, len(levels))), levels)
    assert sum([*shares.values(), *rest]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"a": [1, 2]}, "two columns"),
        ({"a": [1, None], "b": [1, 2]}, 'column "a", row 1'),
        ({"a": [1], "b": [2], "c": ["x"]}, '"c" does not hold numbers'),
    ],
)
def test_bad_tables_are_refused(scores, message):
    with pytest.raises(treekit.DataError, match=message):
        compare(scores)


def test_an_empty_row_in_a_file_of_scores_changes_nothing_and_an_empty_column_is_named(tmp_path):
    (tmp_path / "scores.csv").write_text("data,a,b\nx,0.9,0.8\n,,\ny,0.7,0.6\nz,0.5,0.6\n")
    assert str(compare(tmp_path / "scores.csv")) == str(compare({"a": [0.9, 0.7, 0.5], "b": [0.8, 0.6, 0.6]}))
    with pytest.raises(treekit.DataError, match='"a", row 0: the score is missing'):
        compare({"a": [np.nan] * 2, "b": [1, 2], "c": [2, 1]})
