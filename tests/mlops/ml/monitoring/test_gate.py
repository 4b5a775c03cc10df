import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mlops.ml import metrics
from mlops.ml.additive import AdditiveClassifier
from mlops.ml.monitoring import gate, retraining, sanity
from mlops.ml.monitoring.adjusted import AdjustedModel, adjusted
from predictions.scoring.additive import Table, Term
from predictions.scoring.model import Cutoffs
from predictions.scoring.starters import STARTERS, load_starter
from tests.mlops.cohorts import MODEL, made_up


def judge(cohort, candidate):
    new, old = (
        gate.Scored.of(cohort, model.inputs, model.cutoffs, lambda rows, model=model: model.score_columns(rows).risk)
        for model in (candidate, MODEL)
    )
    report = gate.judge(cohort, new, old, cohort.held_out, lambda by, group: str(group))
    json.dumps(report, allow_nan=False)
    return report


def failed(report):
    return {check["name"]: check["text"] for check in report["checks"] if check["verdict"] in ("failed", "unsafe")}


def with_term(table):
    return replace(MODEL, submodels=tuple(replace(sub, terms=(*sub.terms, Term(table))) for sub in MODEL.submodels))


@pytest.fixture(scope="module")
def large():
    return made_up(20_000)[0]


@pytest.mark.parametrize("name", STARTERS)
def test_the_starters_pass_the_sanity_set(name):
    model = load_starter(name)
    assert sanity.faults(model.score_columns(sanity.columns(model.inputs)).risk, model.cutoffs) == []


@pytest.mark.parametrize("fault", ["shuffled", "mmol/L", "no glucose"])
def test_a_senseless_model_is_unsafe_even_with_no_labels(fault):
    cohort, truth = made_up(4000, odds=2)
    table = pd.DataFrame(cohort.inputs).dropna(axis=1)
    table = {"mmol/L": table.assign(glucose=table.glucose / 18), "no glucose": table.drop(columns="glucose")}.get(
        fault, table
    )
    labels = np.random.default_rng(0).permutation(truth) if fault == "shuffled" else truth
    report = judge(cohort[:0], AdditiveClassifier().fit(table, labels).to_model())
    assert report["verdict"] == "unsafe"
    assert ("does not use glucose" in failed(report)["sanity"]) == (fault == "no glucose")


def test_a_dip_among_high_glucoses_is_unsafe(large):
    dipping = with_term(Table("glucose", (260, 300, 340), (0, -30, 0)))
    assert "300 mg/dL" in failed(judge(large[:0], dipping))["sanity"]


def test_a_new_dip_among_high_fasting_glucoses_fails_though_a_rule_flags_them(large):
    report = judge(large[:0], with_term(Table("glucose", (145, 160, 175), (0, -30, 0))))
    assert report["verdict"] == "failed"
    assert "overweight person of 50 low risk at a fasting glucose of 160 mg/dL" in failed(report)["fasting"]


def test_a_lean_young_person_called_low_at_a_high_fasting_glucose_is_remarked_on(large):
    model = load_starter("nhanes")
    cohort = replace(large[:0], inputs=dict.fromkeys(model.inputs + MODEL.inputs, np.empty(0)))
    check = judge(cohort, model)["checks"][1]
    assert (check["verdict"], check["is_remark"]) == ("passed", True)
    assert "lean person of 25 low risk at a fasting glucose of 126 mg/dL" in check["text"]


def test_recalibration_mends_the_risks_and_keeps_every_band():
    cohort, truth = made_up(15_000, odds=3)
    learning = cohort[retraining.training_rows(cohort)]
    line = retraining.recalibration(learning, learning.risk)
    report = judge(cohort, adjusted(MODEL, line, line.moved(MODEL.cutoffs), {}))
    assert (report["verdict"], report["keeps_bands"]) == ("passed", True)
    assert metrics.expected_over_observed(truth, cohort.risk) < 0.6
    assert metrics.expected_over_observed(truth, line(cohort.risk)) == pytest.approx(1, abs=0.12)


def test_a_wrapped_model_is_adjusted_as_an_additive_one_is(large):
    line, columns = retraining.Line(0.7, 0.9), large[:50].inputs
    own = adjusted(MODEL, line, MODEL.cutoffs, {}).score_columns(columns)
    wrapped = AdjustedModel(MODEL, line, MODEL.cutoffs, {}).score_columns(columns)
    assert wrapped.risk == pytest.approx(own.risk) and wrapped.baseline == pytest.approx(own.baseline)
    assert wrapped.contributions["glucose"] == pytest.approx(own.contributions["glucose"])


@pytest.mark.parametrize("size", [0, 3, 1500])
def test_few_labels_cannot_pass_even_the_same_model(large, size):
    assert judge(large[:size], MODEL)["verdict"] == "too_little"


def test_many_cases_cannot_pass_without_a_random_check():
    assert judge(made_up(20_000, chance=0)[0], MODEL)["verdict"] == "too_little"


def test_a_miscalibrated_model_fails(large):
    line = retraining.Line(1.2)
    assert set(failed(judge(large, adjusted(MODEL, line, line.moved(MODEL.cutoffs), {})))) == {"calibration"}


def test_a_loss_of_sensitivity_fails_and_the_changed_bands_are_counted(large):
    report = judge(large, MODEL.with_cutoffs(Cutoffs(0.01, 0.12)))
    assert "sensitivity" in failed(report)
    assert report["bands"][2][1] == ((large.risk >= 0.03) & (large.risk < 0.12)).sum()


def test_flagging_many_more_for_few_cases_fails_on_net_benefit():
    cohort = made_up(20_000, chance=0.3)[0]
    assert "net_benefit" in failed(judge(cohort, MODEL.with_cutoffs(Cutoffs(0.001, 0.001))))


def test_a_loss_in_one_group_names_it(large):
    assert "female" in failed(judge(large, with_term(Table("sex", (0, 1), (-1.2, 0)))))["subgroups"]


def test_an_input_that_the_clinic_does_not_record_fails(large):
    cohort = replace(large, inputs=large.inputs | {"insulin": np.full(len(large), np.nan)})
    for rows in (cohort, cohort[:0]):
        assert "Serum insulin" in failed(judge(rows, with_term(Table("insulin", (0, 100), (0, 1)))))["inputs"]
