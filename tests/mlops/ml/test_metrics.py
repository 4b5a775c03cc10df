from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from mlops.ml import intervals, metrics

rows = st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(1, 4)), min_size=2, max_size=30).filter(
    lambda drawn: len({row[0] for row in drawn}) == 2
)


def population(size, seed):
    random = np.random.default_rng(seed)
    risks = metrics.expit(random.normal(-2, 1.3, size))
    return random.random(size) < risks, risks


@given(rows)
def test_weighted_figures_agree_with_scikit_learn(drawn):
    labels, tenths, weights = map(np.array, zip(*drawn, strict=True))
    risks = tenths / 10
    for ours, theirs in [
        (metrics.auroc, reference.roc_auc_score),
        (metrics.pr_area, reference.average_precision_score),
        (metrics.brier, reference.brier_score_loss),
    ]:
        assert ours(labels, risks, weights) == pytest.approx(theirs(labels, risks, sample_weight=weights))
    counts = metrics.confusion(labels, risks >= 0.5, weights)
    assert counts.f1 == pytest.approx(reference.f1_score(labels, risks >= 0.5, sample_weight=weights))
    assert np.nan_to_num(counts.mcc) == pytest.approx(
        reference.matthews_corrcoef(labels, risks >= 0.5, sample_weight=weights)
    )


def test_slope_is_that_of_a_logistic_regression():
    labels, risks = population(3000, 1)
    extreme = metrics.expit(2 * metrics.logit(risks))
    fitted = LogisticRegression(C=1e9, tol=1e-9).fit(metrics.logit(extreme)[:, None], labels)
    assert metrics.calibration_slope(labels, extreme) == pytest.approx(fitted.coef_[0, 0], abs=1e-3)


def test_weights_undo_verification_bias():
    counts = [60, 140, 2, 78]
    labels, flagged, weights = (np.repeat(part, counts) for part in ([1, 0, 1, 0], [1, 1, 0, 0], [1, 1, 10, 10]))
    weighted = metrics.confusion(labels, flagged, weights)
    assert (weighted.recall, weighted.specificity) == pytest.approx((0.75, 0.848), abs=1e-3)


def test_tests_per_case_and_net_benefit_by_hand():
    labels, risks = [1, 0, 1, 0, 0, 1], [0.9, 0.8, 0.7, 0.3, 0.2, 0.1]
    assert metrics.threshold_for_sensitivity(labels, risks, sensitivity=0.6) == 0.7
    assert metrics.tests_per_case(labels, risks, sensitivity=0.6) == 1.5
    assert metrics.net_benefit(labels, risks, thresholds=[0.25]) == pytest.approx([2 / 6 - 2 / 6 / 3])


@pytest.mark.parametrize("labels", [[], [0, 0, 0]])
@pytest.mark.parametrize("name", ["auroc", "pr_area", "calibration_slope", "expected_over_observed"])
def test_no_figure_without_a_case(name, labels):
    risks = [0.1, 0.2, 0.3][: len(labels)]
    assert isnan(getattr(metrics, name)(labels, risks))
    assert getattr(intervals, name)(labels, risks) is None


@pytest.mark.parametrize("name", ["auroc", "pr_area", "brier", "calibration_slope", "expected_over_observed"])
def test_intervals_cover_the_truth(name):
    truth = getattr(metrics, name)(*population(200_000, 0))
    estimates = [getattr(intervals, name)(*population(600, seed)) for seed in range(1, 201)]
    assert 0.9 <= np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) <= 0.995


def test_repeating_each_patient_does_not_narrow_an_interval():
    labels, risks = population(300, 2)
    once = intervals.auroc(labels, risks)
    repeated = intervals.auroc(np.tile(labels, 4), np.tile(risks, 4), groups=np.tile(np.arange(300), 4))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_perfect_order_in_four_rows_is_not_certain():
    assert intervals.auroc([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).low < 0.5


def test_a_noisier_model_is_told_apart():
    labels, risks = population(2000, 3)
    noisy = metrics.expit(metrics.logit(risks) + np.random.default_rng(9).normal(0, 1, 2000))
    assert intervals.auroc_difference(labels, risks, noisy).low > 0
