import numpy as np
import pytest

from mlops.ml.monitoring import drift, meters
from tests.mlops.cohorts import MODEL, made_up, read_high, today


@pytest.fixture
def cohort():
    return made_up(3000, odds=3, chance=0.15)[0]


def alerts(cohort, later=0):
    found = drift.changes(cohort, MODEL.inputs, today() + later) + meters.against_laboratory(cohort, today() + later)
    return [(a.place.meter or a.place.setting, a.measure, a.kind, a.size > 0) for a in drift.alerts(found)]


@pytest.mark.parametrize("size", [0, 5, 300, 3000])
def test_an_unchanged_clinic_has_no_alert(cohort, size):
    assert alerts(cohort[:size]) == []


@pytest.mark.parametrize("factor", [1.2, 0.85])
def test_a_faulty_meter_raises_one_alert_that_names_it(cohort, factor):
    assert alerts(read_high(cohort, factor=factor)) == [("Meter B", "glucose", "level", factor > 1)]


def test_the_size_of_the_fault_is_reported(cohort):
    (alert,) = drift.alerts(drift.changes(read_high(cohort), MODEL.inputs, today()))
    assert alert.now / alert.before == pytest.approx(1.2, abs=0.03)


def test_a_meter_that_was_put_away_is_let_be(cohort):
    assert alerts(read_high(cohort), later=40) == []


def test_meters_that_were_always_wrong_are_caught_by_the_laboratory(cohort):
    cohort.inputs["glucose"] *= 1.2
    assert alerts(cohort) == [(meter, "glucose", "laboratory", True) for meter in ("Meter A", "Meter B")]


def test_a_change_in_who_has_fasted_or_in_outreach_is_no_fault(cohort):
    cohort.timing[-500:] = "random"
    cohort.outreach[::10], cohort.outreach[-500:] = True, True
    cohort.inputs["glucose"][cohort.timing == "random"] += 30
    cohort.inputs["glucose"][cohort.outreach] += 20
    cohort.laboratory_glucose[:] = np.nan
    assert alerts(cohort) == []


def test_a_week_without_strips_passes_but_a_lasting_lack_does_not(cohort):
    cohort.inputs["glucose"][-80:] = np.nan
    assert alerts(cohort) == []
    cohort.inputs["glucose"][-260:] = np.nan
    assert alerts(cohort) == [("clinic", "glucose", "blank", True)]


def test_other_inputs_and_scores_are_watched(cohort):
    cohort.inputs["systolic"][-300:] += 15
    cohort.inputs["hypertension"][-300:] = 1
    cohort.risk[-300:] /= 5
    assert {alert[1:] for alert in alerts(cohort)} == {
        ("systolic", "level", True),
        ("hypertension", "share", True),
        ("risk", "level", False),
    }


def test_a_new_version_is_not_drift(cohort):
    cohort.risk[-300:] /= 5
    cohort.version[-300:] = 2
    assert alerts(cohort) == []
