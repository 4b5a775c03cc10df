from datetime import date

import pytest
from django.db import connection

from clinic.accounts.models import Facility
from patients.models import DuplicatePair, Patient, Visit
from patients.services.merging import merge_patients
from patients.services.registration import edit_patient
from patients.sharing.services.erasure import erase
from patients.sharing.services.transfer import transfer
from predictions.interop.models import OutsideIdentifier, PatientReceipt
from predictions.models import WorkItem
from tests.support.fhir import FASTING, WEIGHT, Fhir, ago, bundle, observation, patient, statuses, texts
from tests.support.records import register

OUTCOME = {"Prefer": "return=OperationOutcome"}


def test_a_patient_reads_back_as_sent(as_nurse):
    sent = patient(given="Ọla", family="Eze-Nwali", telecom=[{"system": "phone", "value": "0803 555 0100"}])
    sent["name"].insert(0, {"use": "maiden", "family": "Bello"})
    made = as_nurse.post("Patient", sent, 201)
    assert as_nurse.response["Location"] == f"http://testserver/fhir/Patient/{made['id']}"
    assert as_nurse.get(f"Patient/{made['id']}") == made
    assert made["name"] == [{"text": "Ọla Eze-Nwali", "family": "Eze-Nwali", "given": ["Ọla"]}]
    assert made["identifier"][1:] == sent["identifier"]
    assert all(made[name] == sent[name] for name in ("telecom", "gender", "birthDate"))


def test_an_accent_is_the_same_however_it_is_encoded(as_nurse):
    assert as_nurse.post("Patient", patient(given="Zoe\u0308"), 201)["name"][0]["given"] == ["Zo\u00eb"]


def test_a_date_in_another_form_is_refused_with_the_right_one(as_nurse):
    assert "2025-03-01" in texts(as_nurse.post("Patient", patient(birthDate="01/02/1970"), 400))


def test_a_year_of_birth_is_an_estimate(as_nurse):
    assert as_nurse.post("Patient", patient(birthDate="1960"), 201)["birthDate"] == "1960"
    assert Patient.objects.values_list("birth_date", "birth_date_estimated").get() == (date(1960, 7, 1), True)


@pytest.mark.parametrize(
    ("element", "value"),
    [("name", [{"text": "123"}]), ("gender", "unknown"), ("birthDate", None), ("birthDate", "1700-01-01")],
)
def test_a_refusal_names_the_element(as_nurse, element, value):
    refusal = as_nurse.post("Patient", patient() | {element: value}, 422)
    assert refusal["issue"][0]["expression"] == [f"Patient.{element}"]


def test_a_bad_phone_is_left_out_and_too_many_identifiers_are_refused(as_nurse):
    answer = as_nurse.post("Patient", patient(telecom=[{"system": "phone", "value": "12"}]), 201, **OUTCOME)
    assert "Phone was left out" in texts(answer)
    assert "20" in texts(as_nurse.post("Patient", patient(identifier=[{"value": f"{n}"} for n in range(21)]), 422))


def test_only_an_identifier_joins_two_and_only_if_they_agree(as_nurse, ada):
    assert "Patient/" + as_nurse.post("Patient", patient(family="Okafoh"), 200)["id"] == ada
    assert Patient.objects.get().name == "Ada Okafor"
    as_nurse.post("Patient", patient(given="Kehinde"), 409)
    as_nurse.post("Patient", patient(birthDate="2010-01-01"), 409)
    as_nurse.post("Patient", patient("1002"), 201)
    assert DuplicatePair.objects.count() == 1
    both = patient(identifier=[*patient()["identifier"], *patient("1002")["identifier"]])
    assert "merge" in texts(as_nurse.post("Patient", both, 409))


def test_a_bundle_whose_patient_has_no_identifier_loads_once(as_nurse):
    for expected in (201, 200):
        assert statuses(as_nurse.load(patient(None), observation(WEIGHT, 70, "kg"))) == [expected] * 2
    assert statuses(as_nurse.load(patient(None, given="Bola"), observation(WEIGHT, 70, "kg"))) == [201] * 2


def test_if_none_exist_finds_a_patient_who_was_typed_in(as_nurse, nurse):
    typed = register(nurse, folder_number="F/12", birth_date=date.fromisoformat(patient()["birthDate"]))
    assert as_nurse.post("Patient", patient(), 200, **{"If-None-Exist": "identifier=F/12"})["id"] == str(typed.uuid)
    register(nurse)
    as_nurse.post("Patient", patient("2"), 412, **{"If-None-Exist": "name=Ada"})


def test_loading_again_doubles_nothing_after_an_edit_and_a_merge(as_nurse, nurse, findings):
    sent = patient(), observation(WEIGHT, 70, "kg")
    old = as_nurse.load(*sent)[0]["response"]["location"]
    changes = {"name": "Ngozi Bello", "birth_date": date(1950, 1, 1)}
    loaded = edit_patient(by=nurse, patient=Patient.objects.get(), version=1, changes=changes)
    kept = merge_patients(by=nurse, kept=register(nurse, "Ngozi Bello"), other=loaded)
    entries = as_nurse.load(*sent)
    assert statuses(entries) == [200, 200] and entries[0]["response"]["location"] == f"Patient/{kept.uuid}"
    assert as_nurse.get(old)["link"] == [{"other": {"reference": f"Patient/{kept.uuid}"}, "type": "replaced-by"}]
    as_nurse.post("Observation", observation(WEIGHT, 71, "kg", old, ago(5)), 201)
    assert len(as_nurse.search("Observation", patient=old)) == Visit.objects.filter(patient=kept).count() == 2
    assert findings() == []


def test_a_death_ends_the_recall_and_later_values(as_nurse):
    as_nurse.load(patient(), observation(FASTING, 150, "mg/dL", at=ago(100)))
    assert WorkItem.objects.exists()
    entries = as_nurse.load(patient(deceasedDateTime=ago(50)), observation(WEIGHT, 70, "kg"))
    assert "recorded as dead" in texts(entries[1])
    assert not WorkItem.objects.exists()
    answer = as_nurse.post("Patient", patient("2", deceasedBoolean=True), 201, **OUTCOME)
    assert "No date of death" in texts(answer)


def test_identifiers_are_encrypted_and_erased_for_good(as_nurse, admin):
    sent = patient("SECRET-NUMBER", id="SECRET-ID"), observation(WEIGHT, 70, "kg", identifier=[{"value": "SECRET-2"}])
    as_nurse.load(*sent)
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            dump = repr([[bytes(c) if isinstance(c, memoryview) else c for c in row] for row in cursor.fetchall()])
            assert "SECRET" not in dump and "Okafor" not in dump, table
    erase(by=admin, patient=Patient.objects.get())
    assert (OutsideIdentifier.objects.get().value, PatientReceipt.objects.get().family) == ("", "")
    assert "erased" in texts(as_nurse.post("", bundle(*sent), 409))
    assert as_nurse.search("Patient", identifier="SECRET-NUMBER") == []


def test_each_facility_has_its_own_patients_and_a_transfer_takes_the_identifier_along(
    as_doctor, doctor, make_user, ada
):
    second, third = (make_user(name, "nurse", facility=Facility.objects.create(name=name)) for name in "bc")
    Fhir(third).post("Patient", patient(), 201)
    transfer(by=doctor, patient=Patient.objects.get(facility=doctor.facility), to=second.facility)
    assert "Patient/" + Fhir(second).post("Patient", patient(), 200)["id"] == ada
    assert "transferred" in texts(as_doctor.post("Patient", patient(), 409))


def test_twins_who_share_an_insurance_number_are_not_joined(as_nurse):
    def twin(number, given, **more):
        sent = patient(number, given, "Abubakar", **more)
        return sent | {"identifier": [*sent.get("identifier", ()), {"system": "urn:insurer", "value": "77"}]}

    first, sister = twin("1", "Hassana"), twin("2", "Hussaina")
    assert statuses(as_nurse.load(first, sister, type="batch")) == [201, 409]
    as_nurse.post("Patient", sister, 409)
    as_nurse.post("Patient", twin(None, "Hassan", gender="male"), 409)
    as_nurse.post("Patient", twin("1", "Hasana"), 200)
    assert OutsideIdentifier.objects.count() == 2
