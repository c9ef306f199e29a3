"""The three classic algorithms on the raw UCI files."""

import re

import pytest


def fit_adult(run, shared, preset):
    folder = shared / "data/adult"
    return run(
        "fit", folder / "adult.data.gz", "--target", "income", "--preset", preset, "--test", folder / "adult.test.gz"
    ).out


def test_c45_gives_the_result_of_j48(run, shared):
    printed = fit_adult(run, shared, "c45")
    assert "564 leaves" in printed
    assert re.search(r"test .* 85\.85%", printed)


@pytest.mark.parametrize("preset", ["id3", "cart"])
def test_the_others_beat_the_majority_class(run, shared, preset):
    accuracy = re.search(r"^test .*?([\d.]+)%", fit_adult(run, shared, preset), re.MULTILINE)[1]
    assert float(accuracy) > 100 * 12435 / 16281
