import numpy as np
import pytest
from scipy.stats import ttest_rel

from matlens.evaluation.paired import PairedTests, holm, overlap_of, paired_p


def test_the_plain_test_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 10))
    assert paired_p(first, second) == pytest.approx(ttest_rel(first, second).pvalue)


def test_equal_and_constantly_different_scores():
    scores = np.array([1.0, 2.0, 4.0])
    assert paired_p(scores, scores) == paired_p(scores, scores * (1 + 1e-15)) == 1
    assert paired_p(np.zeros(3), np.zeros(3)) == 1
    assert paired_p(scores, scores + 1) == 0


def test_holm_never_ranks_a_larger_p_below_a_smaller():
    np.testing.assert_allclose(holm(np.array([0.011, 0.01, 0.6, 0.9])), [0.04, 0.04, 1, 1])


def test_overlap_is_test_rows_over_training_rows():
    assert overlap_of(np.arange(100) % 10) == pytest.approx(1 / 9)


def test_models_are_ranked_and_sorted_into_real_and_noise():
    rng = np.random.default_rng(0)
    difficulty = rng.normal(50, 10, 10)
    losses = {name: difficulty + gap + rng.normal(size=10) for name, gap in [("far", 8), ("a", 0), ("b", 0.4)]}
    tests = PairedTests.of(losses, 1 / 9)
    assert tests.worse == ("far",)
    assert {tests.best, *tests.tied} == {"a", "b"}
    np.testing.assert_allclose(tests.plain, tests.plain.T)
    assert (tests.corrected >= tests.plain[0]).all()


def test_among_equal_models_the_verdict_seldom_rejects_one_where_the_plain_test_often_does():
    rng = np.random.default_rng(0)
    plain = corrected = 0
    for _ in range(300):
        # A tenth of each model's variance is common to its folds, as overlapping training rows make it.
        losses = np.sqrt(0.9) * rng.normal(size=(6, 10)) + np.sqrt(0.1) * rng.normal(size=(6, 1))
        tests = PairedTests.of(dict(zip("abcdef", losses, strict=True)), 1 / 9)
        plain += tests.plain[0, tests.names.index("a")] < 0.05
        corrected += "a" in tests.worse
    assert corrected / 300 <= 0.05 < plain / 300
