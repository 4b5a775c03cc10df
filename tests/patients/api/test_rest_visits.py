from datetime import timedelta

import pytest
from django.utils import timezone

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Kind
from patients.models import Site, Visit
from tests.support.api import Rest, codes
from tests.support.records import register


@pytest.fixture
def rest(nurse):
    return Rest(nurse)


@pytest.fixture
def patient(nurse):
    return register(nurse).uuid


def test_values_come_back_in_the_unit_sent(rest, patient):
    sent = {"height": "177 cm", "weight": {"value": 154.5, "unit": "[lb_av]"}, "pulse": 70, "glucose": "HI"}
    visit = rest.create("visits/", patient=patient, values=sent | {"smoker": False, "thirst": None, "waist": ""})
    assert visit["values"] == {
        "height": {"value": 177, "unit": "cm"},
        "weight": {"value": 154.5, "unit": "lb"},
        "pulse": {"value": 70, "unit": "/min"},
        "glucose": {"value": 600, "unit": "mg/dL", "comparator": ">"},
        "smoker": False,
    }
    assert rest.create("visits/", patient=patient, values=visit["values"])["values"] == visit["values"]


def test_every_measure_of_the_catalogue_can_be_sent(rest, patient):
    values = {}
    for key, measure in MEASURES.items():
        if measure.kind == Kind.NUMBER:
            values[key] = {"value": round(sum(measure.likely) / 2), "unit": measure.units[0].code}
        else:
            values[key] = measure.choices[0].code if measure.choices else True
    del values["age"], values["sex"]
    assert rest.create("visits/", patient=patient, values=values)["values"] == values


@pytest.mark.parametrize(
    "values",
    [
        {"glucose": 7},
        {"glucose": True},
        {"glucose": {"value": 7}},
        {"glucose": {"value": "7", "unit": "mmol/L"}},
        {"glucose": {"value": 7, "unit": "g/L"}},
        {"glucose": {"value": 7, "unit": "mmol/L", "comparator": ">"}},
        {"glucose": {"value": 7, "unit": "mmol/L", "timing": "fasting"}},
        {"pulse": 1e300},
        {"pulse": [70]},
        {"pulse": "\ud800"},
        {"smoker": 2},
        {"ketones": 2},
        {"glucos": "7 mmol/L"},
        {"age": 40},
    ],
    ids=ascii,
)
def test_an_unclear_value_is_refused_by_name(rest, patient, values):
    refusal = rest.create("visits/", 400, patient=patient, values={"systolic": 120} | values)
    assert list(codes(refusal)) == [f"values.{key}" for key in values]


def test_an_unlikely_value_waits_for_a_confirmation_but_a_danger_does_not(rest, patient):
    body = {"patient": patient, "site": "Market", "values": {"weight": "230 kg", "glucose": "25 mg/dL"}}
    refusal = rest.create("visits/", 400, **body)
    assert codes(refusal) == {"values.weight": "confirm"}
    assert not (Visit.objects.exists() or Site.objects.exists())
    visit = rest.create("visits/", confirmed=True, **body)
    assert [(alert["code"], alert["danger"]) for alert in visit["alerts"]] == [("glucose_urgent", True)]
    assert (refusal["alerts"], visit["site"], visit["entered_through"]) == (visit["alerts"], "Market", "api")


def test_a_pressure_the_wrong_way_round_raises_no_alert(rest, patient):
    assert rest.create("visits/", 400, patient=patient, values={"systolic": 80, "diastolic": 120})["alerts"] == []


def test_the_date_is_the_facilitys(rest, patient):
    for taken_at in ("2024-01-31T23:30:00Z", "2024-02-01T00:30:00"):
        visit = rest.create("visits/", patient=patient, taken_at=taken_at, values={"pulse": 70})
        assert (visit["date"], visit["taken_at"]) == ("2024-02-01", "2024-02-01T00:30:00+01:00")
    for taken_at in (timezone.now() + timedelta(hours=1), "0001-01-01T00:00:00Z", "1800-01-01T00:00:00Z"):
        refusal = rest.create("visits/", 400, patient=patient, taken_at=taken_at, values={"pulse": 70})
        assert list(codes(refusal)) == ["taken_at"]


def test_a_correction_keeps_what_it_leaves_out(rest, patient):
    values = {"glucose": "7.0 mmol/L", "glucose_timing": "fasting", "pulse": 70}
    first = rest.create("visits/", patient=patient, values=values, site="Market", note="Left arm")
    path = f"visits/{first['id']}/"
    second = rest.patch(path, revision=first["revision"], reason="Time", taken_at="2024-02-01T09:00:00+01:00")
    assert all(second[name] == first[name] for name in ("id", "values", "site", "note"))
    third = rest.patch(path, revision=second["revision"], reason="Slip", values={"pulse": None}, site=None)
    assert (list(third["values"]), third["site"], third["date"]) == (["glucose", "glucose_timing"], None, "2024-02-01")
    assert rest.get("visits/")["results"] == [third] == [rest.get(path)]
    assert Visit.objects.count() == 3


def test_a_stale_correction_or_void_changes_nothing(rest, patient):
    first = rest.create("visits/", patient=patient, values={"pulse": 70})
    path, seen = f"visits/{first['id']}/", {"revision": first["revision"], "reason": "Slip"}
    second = rest.patch(path, **seen, values={"pulse": 72})
    rest.patch(path, 409, **seen, values={"pulse": 74})
    rest.post(f"{path}void/", 409, **seen)
    assert rest.get(path) == second


def test_a_voided_visit_leaves_the_lists_and_cannot_be_corrected(rest, patient):
    visit = rest.create("visits/", patient=patient, values={"glucose": "HI"})
    path, revision = f"visits/{visit['id']}/", visit["revision"]
    assert codes(rest.post(f"{path}void/", 400, revision=revision, reason=" ")) == {"reason": "blank"}
    voided = rest.post(f"{path}void/", revision=revision, reason="Wrong patient")
    assert voided["voided_at"] and voided["void_reason"] == "Wrong patient"
    assert rest.ids("visits/") == rest.ids("screenings/") == rest.get(f"patients/{patient}/care/")["open_alerts"] == []
    rest.patch(path, 409, revision=revision, reason="Again")
