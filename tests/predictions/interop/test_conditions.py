import pytest

from patients.models import Diagnosis, LabResult, Patient, Visit
from patients.services.diagnoses import diagnose, withdraw_diagnosis
from predictions.care.state import load_care
from predictions.models import WorkItem
from tests.support.fhir import (
    FASTING,
    HBA1C,
    HYPERTENSION,
    PREDIABETES,
    PREGNANCY,
    TYPE_2,
    WEIGHT,
    ago,
    coded,
    condition,
    observation,
    patient,
    statuses,
    texts,
)
from tests.support.records import run_jobs

HIGH = (
    observation(FASTING, 180, "mg/dL"),
    observation(HBA1C, 8, "%"),
    observation(FASTING, 150, "mg/dL", at="2015-01-05"),
)


def work():
    run_jobs()
    return set(WorkItem.objects.values_list("kind", flat=True))


def test_from_a_doctor_diabetes_is_a_diagnosis_known_before(as_doctor):
    entries = as_doctor.load(patient(), *HIGH, condition(PREDIABETES, "2021-01-01"), condition(TYPE_2))
    assert Diagnosis.objects.values_list("kind", "known_before").get() == ("type_2", True)
    assert as_doctor.get(entries[-1]["response"]["location"])["onsetDateTime"] == "2019-05-01"
    assert work() == {WorkItem.Kind.CARE}


def test_a_complication_is_no_second_diagnosis_and_goes_with_the_first(as_doctor, doctor, findings):
    sent = patient(), condition("368581000119106", "2022-01-01"), condition(TYPE_2)
    as_doctor.load(*sent)
    assert [each["onsetDateTime"] for each in as_doctor.search("Condition")] == ["2019-05-01"]
    withdraw_diagnosis(by=doctor, diagnosis=Diagnosis.objects.get(), reason="Another patient's")
    as_doctor.load(*sent, HIGH[0])
    assert WorkItem.Kind.FLAG in work() and findings() == []


def test_from_a_nurse_it_stops_screening_and_asks_the_doctor(as_nurse, ada):
    icd = condition(TYPE_2) | {"code": coded("http://hl7.org/fhir/sid/icd-10-cm", "E11.9")}
    assert "Only a doctor" in texts(as_nurse.load(patient(), *HIGH, icd)[-1])
    as_nurse.post("Observation", observation(HBA1C, 9, "%", ada, ago(3)), 201)
    assert not Diagnosis.objects.exists() and not LabResult.objects.exists()
    assert work() == {WorkItem.Kind.SAYS_DIAGNOSED}


def test_a_report_that_comes_later_reaches_the_visits_after_its_onset(as_nurse):
    as_nurse.load(patient(), HIGH[0])
    as_nurse.load(patient(), condition(TYPE_2))
    assert work() == {WorkItem.Kind.SAYS_DIAGNOSED}
    as_nurse.load(patient(), condition(TYPE_2, verification="entered-in-error"))
    assert work() == {WorkItem.Kind.FLAG, WorkItem.Kind.BOOK}


def test_a_report_with_no_visit_still_shows_on_the_chart(as_nurse):
    as_nurse.load(patient(), condition(TYPE_2))
    assert load_care(Patient.objects.get()).reported_diabetes
    as_nurse.load(patient(), condition(TYPE_2, verification="refuted"))
    assert not Visit.objects.current().exists()


@pytest.mark.parametrize(
    "state", [{"verification": "provisional"}, {"verification": "refuted"}, {"clinical": "resolved"}]
)
def test_diabetes_that_is_doubted_or_over_does_not_stop_screening(as_doctor, state):
    as_doctor.load(patient(), HIGH[0], condition(TYPE_2, **state))
    assert WorkItem.Kind.FLAG in work() and not Diagnosis.objects.exists()


def test_a_doctors_decision_here_outlasts_the_sender(as_nurse, as_doctor, doctor):
    as_doctor.load(patient(), condition(TYPE_2))
    withdraw_diagnosis(by=doctor, diagnosis=Diagnosis.objects.get(), reason="Another patient's")
    assert statuses(as_doctor.load(patient(), condition(TYPE_2))) == [200, 200]
    as_nurse.load(patient(), condition(TYPE_2, "2020-01-01"))
    diagnose(by=doctor, patient=Patient.objects.get(), kind="no_diabetes", settles=(), note="Never had it")
    as_nurse.load(patient(), HIGH[0])
    assert WorkItem.Kind.FLAG in work()


def test_only_a_doctors_token_withdraws_a_diagnosis(as_nurse, as_doctor, findings):
    withdrawal = condition(TYPE_2, verification="entered-in-error")
    as_doctor.load(patient(), condition(TYPE_2))
    assert "stands until a doctor" in texts(as_nurse.load(patient(), withdrawal)[1])
    assert Diagnosis.objects.current().exists()
    as_doctor.load(patient(), withdrawal)
    assert as_doctor.search("Condition") == [] and findings() == []


def test_other_conditions_answer_the_visits_questions_while_they_last(as_nurse):
    sent = [observation(WEIGHT, 70, "kg", at=day) for day in ("2018-01-05", "2020-03-05", "2022-01-05")]
    as_nurse.load(patient(), *sent, condition(HYPERTENSION), condition(PREGNANCY, "2020-01-01"))
    answers = [visit.answers for visit in Visit.objects.order_by("date")]
    assert answers == [{}, {"hypertension": True, "pregnant": True}, {"hypertension": True}]


def test_a_pregnancy_that_has_ended_is_not_presumed(as_nurse):
    sent = [observation(WEIGHT, 70, "kg", at=day) for day in ("2020-08-05", "2020-11-05")]
    as_nurse.load(patient(), *sent, condition(PREGNANCY, "2020-01-01", "resolved", abatementDateTime="2020-09-20"))
    assert [each.observations["pregnant"] for each in load_care(Patient.objects.get()).visits] == [True, False]


def test_a_condition_that_ends_is_updated_once(as_nurse):
    active, ended = (
        condition(HYPERTENSION),
        condition(HYPERTENSION, clinical="resolved", abatementDateTime="2020-01-01"),
    )
    assert [statuses(as_nurse.load(patient(), each))[1] for each in (active, ended, active, ended)] == [
        201,
        201,
        200,
        200,
    ]
    assert [each["abatementDateTime"] for each in as_nurse.search("Condition")] == ["2020-01-01"]
