import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from mlops.ml import metrics
from mlops.ml.monitoring import audit, estimates, thresholds
from mlops.ml.monitoring.cohort import Route
from mlops.ml.monitoring.weights import weights
from tests.mlops.cohorts import MODEL, made_up


def textbook():
    """All 200 flagged are tested and 60 have diabetes; 80 of the other 800 are drawn and 2 have it."""
    route = np.repeat([Route.FLAGGED, Route.DRAWN, Route.NOT_OFFERED], [200, 80, 720])
    outcome = np.repeat([1, 0, 1, 0, np.nan], [60, 140, 2, 78, 720])
    flagged = route == Route.FLAGGED
    return replace(
        made_up(1000, days=0)[0], route=route, outcome=outcome, flagged=flagged, chance=np.where(flagged, 0, 0.1)
    )


def test_weights_undo_the_bias_of_testing_mostly_the_flagged():
    cohort = textbook()
    tested = cohort.tested
    table = metrics.confusion(cohort.outcome[tested], cohort.flagged[tested], weights(cohort)[tested])
    assert (table.recall, table.specificity) == pytest.approx((0.75, 0.848), abs=0.001)
    found = audit.figures(cohort)
    limits = binomtest(60, 62).proportion_ci()
    low, high = (q / (q + (1 - q) / 0.1) for q in limits)
    assert found["sensitivity"] == pytest.approx({"value": 0.75, "low": low, "high": high}, abs=1e-4)
    assert (found["ppv"]["value"], found["tests_per_case"]["value"]) == pytest.approx((0.3, 1 / 0.3))


def test_a_model_that_flags_the_checks_few_cases_is_not_said_to_miss_none():
    cohort = textbook()
    found = audit.accuracy(cohort, cohort.risk, cohort.flagged | cohort.is_case)["sensitivity"]
    assert found["value"] is None and found["low"] < 0.7


def test_a_test_chosen_outside_the_draw_weighs_one():
    cohort = textbook()
    cohort.route[-10:], cohort.outcome[-10:] = Route.CHOSEN, 1
    assert set(weights(cohort)[-10:]) == {1}
    assert weights(cohort).sum() == pytest.approx(1000)


def test_a_group_that_seldom_attends_weighs_more():
    cohort, _ = made_up(20_000)
    cohort.outreach[::2] = True
    cohort.outcome[::4] = np.nan
    weight, flagged = weights(cohort), cohort.flagged & cohort.tested
    assert weight[flagged & cohort.outreach].mean() / weight[flagged & ~cohort.outreach].mean() == pytest.approx(
        2, rel=0.1
    )


@given(st.integers(1, 3000), st.floats(0, 1))
def test_exact_limits_agree_with_scipy(trials, share):
    hits = round(trials * share)
    assert estimates.exact_limits(hits, trials) == pytest.approx(
        tuple(binomtest(hits, trials).proportion_ci()), abs=1e-6
    )


def test_intervals_cover_the_truth_where_the_plain_share_does_not():
    everyone, truth = made_up(300_000, seed=99, odds=2)
    true = everyone.flagged[truth].mean()
    cohorts = [made_up(3000, seed=seed, odds=2)[0] for seed in range(40)]
    found = [audit.figures(cohort)["sensitivity"] for cohort in cohorts]
    assert np.mean([figure["low"] <= true <= figure["high"] for figure in found]) >= 0.9
    assert np.mean([cohort.flagged[cohort.is_case].mean() for cohort in cohorts]) > true + 0.1


def test_without_a_random_check_only_the_flagged_can_be_described():
    found = audit.figures(made_up(5000, chance=0)[0])
    assert (
        found["sensitivity"]
        == found["auroc"]
        == found["expected_over_observed"]
        == {"needs": {"cases": 10, "checks": 10}}
    )
    assert 0 < found["ppv"]["value"] < 1 and found["uptake"]["value"] == pytest.approx(0.8, abs=0.05)


def test_no_missed_case_found_is_not_shown_as_none_missed():
    cohort = textbook()
    cohort.outcome[200:202] = 0
    found = audit.figures(cohort)["sensitivity"]
    assert found["value"] is None and found["low"] < 0.7


def test_history_and_a_facility_without_the_check_do_not_flatter_sensitivity():
    cohort = textbook()
    both = cohort[np.tile(np.arange(1000), 3)]
    both.route[1000:2000] = Route.HISTORY
    both.facility[2000:], both.chance[2000:], both.route[2200:], both.outcome[2200:] = 2, 0, Route.NOT_OFFERED, np.nan
    assert audit.figures(both)["sensitivity"] == pytest.approx(audit.figures(cohort)["sensitivity"])


@given(st.integers(0, 300), st.integers(0, 20), st.sampled_from([0, 0.05, 1]), st.sampled_from([0.01, 1, 1000]))
def test_any_clinic_gives_figures_that_can_be_stored(size, seed, chance, odds):
    cohort = made_up(300, seed=seed, chance=chance, odds=odds)[0][:size]
    found = [audit.breakdown(cohort), audit.calibration_points(cohort, cohort.risk), audit.figures(cohort)]
    json.dumps([found, thresholds.trade_off(cohort, cohort.risk, MODEL.cutoffs)], allow_nan=False)
    for figure in found[-1].values():
        if isinstance(figure, dict) and figure.get("value") is not None:
            assert figure["low"] - 1e-6 <= figure["value"] <= figure["high"] + 1e-6


def test_a_threshold_trades_tests_for_missed_cases():
    cohort, truth = made_up(30_000, odds=2, chance=0.3)
    rows = thresholds.trade_off(cohort, cohort.risk, MODEL.cutoffs)["rows"]
    assert np.all(np.diff([row["tests"] for row in rows]) < 0) and np.all(np.diff([row["missed"] for row in rows]) > 0)
    now = next(row for row in rows if row["threshold"] == MODEL.cutoffs.high)
    assert now["missed"] == pytest.approx(1000 * (truth & ~cohort.flagged).mean(), rel=0.25)
