"""Recorded decisions refer to these tokens, so their values must stay as release 0.1.0 computed them."""

from datetime import date
from uuid import UUID

import pytest

from patients.clinical import danger
from patients.clinical.stored_alerts import deserialize_alert, serialize_alert
from patients.models import DoctorRequest, LabResult, Visit
from patients.services.measuring import reading
from predictions.care.plan.record import Decision
from predictions.care.plan.unsaved import build_unsaved_entry
from tests.support.records import observed

ORIGIN = UUID(int=1)
ALERTS = [
    ({"glucose": "2.4 mmol/L"}, "glucose_urgent", "Very low glucose: 2.4 mmol/L", "17273025c2196b33"),
    ({"glucose": "3.5 mmol/L"}, "glucose_low", "Low glucose: 3.5 mmol/L", "477599b6e3e75ae2"),
    ({"glucose": "400 mg/dL"}, "glucose_high", "Very high glucose: 400 mg/dL", "9d4575e60ea4a551"),
    ({"systolic": 220, "diastolic": 130}, "pressure", "Very high blood pressure: 220/130", "99b3c4074bdd4e1a"),
    (
        {"systolic": 145, "diastolic": 92, "pregnant": "yes"},
        "pressure_recheck",
        "Raised blood pressure: 145/92",
        "04eb6bee29529bf2",
    ),
    ({"ketones": "3+"}, "ketones", "Urine ketones 3+", "4e0f9735608ccda3"),
    ({"ketoacidosis_signs": "yes"}, "ketoacidosis_signs", "Suspected ketoacidosis or type 1", "b9e34a1cdfe4049e"),
    ({"foot_ulcer": "yes"}, "foot_ulcer", "Infected foot ulcer", "ee85e77d01320e68"),
    ({"chest_pain": "yes"}, "chest_pain", "Chest pain", "883378ac0802a519"),
    ({"stroke_signs": "yes"}, "stroke_signs", "Signs of stroke now", "fa537ff40619aef3"),
    ({"vision_loss": "yes"}, "vision_loss", "Recent loss of vision", "f72b27e55040be35"),
    ({"pressure_symptoms": "yes"}, "pressure_symptoms", "Severe headache, breathless or confused", "e0e6cb87a51b9450"),
]


@pytest.mark.parametrize(("values", "code", "format_1_finding", "fingerprint"), ALERTS)
def test_alert_token_is_fixed_in_both_formats(values, code, format_1_finding, fingerprint):
    alert = danger.alerts(observed(**values))[0]
    format_1 = {"code": code, "finding": format_1_finding, "action": "Unused", "danger": True}
    assert deserialize_alert(format_1) == deserialize_alert(serialize_alert(alert)) == alert
    assert Visit(origin=ORIGIN).alert_token(alert) == f"{ORIGIN.hex}:{fingerprint}"


def test_alert_format_2_has_fixed_keys():
    alert = danger.alerts(observed(systolic=220, diastolic=130))[0]
    expected = {"format": 2, "code": "pressure", "value": "220/130", "instruction": "refer", "danger": True}
    assert serialize_alert(alert) == expected


def test_visit_token_is_fixed():
    visit = Visit(origin=ORIGIN, answers={"thirst": True})
    visit.values = [reading("glucose", observed(glucose="7.0 mmol/L")["glucose"], timing="fasting", device="meter")]
    assert visit.token == f"{ORIGIN.hex}:821297bb14e8e43d"


@pytest.mark.parametrize(
    ("caveats", "fingerprint"), [([], "e374dfbd319f7ad2"), (["hiv", "sickle_cell"], "508f13481deee5fe")]
)
def test_result_token_is_fixed(caveats, fingerprint):
    result = LabResult(origin=ORIGIN, sample="valid", device="laboratory", caveats=caveats)
    result.values = [reading("hba1c", observed(hba1c="6.5 %")["hba1c"])]
    assert result.token == f"{ORIGIN.hex}:{fingerprint}"


def test_reading_and_request_tokens_are_fixed():
    entry = build_unsaved_entry(observed(systolic=176, diastolic=106, pulse=80), [], date(2027, 1, 1))
    entry.origin = ORIGIN
    assert entry.build_token("pressure", ("systolic", "diastolic")) == f"pressure:{ORIGIN.hex}:817d0555010acc15"
    referral = Decision(outcome="referred", entered_at=entry.taken_at, date=entry.date, tokens=frozenset())
    assert referral.token == f"decision:{0:032}:0000001798761600"
    assert DoctorRequest(origin=ORIGIN).token == f"request:{ORIGIN.hex}:0000000000000000"
