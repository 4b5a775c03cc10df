from datetime import date, timedelta

import pytest
from django.core.exceptions import ValidationError
from django.db.models import ForeignKey
from django.urls import reverse

from patients.models import DuplicatePair, Patient
from patients.record import load_record
from patients.search.query import find
from patients.services import alerts, diagnoses, doctor_requests, merging, orders, registration
from predictions.care.state import load_care
from predictions.models import MonthlyCount, WorkItem
from predictions.services import calls, reviews
from tests.support.pages import fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs


def links_to_a_patient():
    fields = (getattr(relation, "field", None) for relation in Patient._meta.get_fields(include_hidden=True))
    return [field for field in fields if isinstance(field, ForeignKey)]


def rows_of(link, patient):
    return link.model._base_manager.filter(**{link.name: patient}).count()


def test_a_row_in_every_table_moves(nurse, doctor):
    kept, other, today = register(nurse), register(nurse, "Ada Okafo"), nurse.facility.today()
    merging.merge_patients(by=nurse, kept=other, other=register(nurse, "Ada Okafur"))
    add_visit(nurse, other, **LOW)
    run_jobs()
    visit = add_visit(nurse, other, **HIGH_BY_RULE, systolic=220, diastolic=120)
    alerts.act_on_alerts(by=doctor, patient=other, settles=[], kind="treated")
    reviews.review(by=doctor, patient=other, visit=visit, settles=[], test="fasting")
    orders.order_test(by=doctor, patient=kept, test="fasting", due=today)
    add_result(nurse, other, "hba1c", "6.0 %")
    diagnoses.diagnose(
        by=doctor, patient=other, kind="prediabetes", settles=[], note="Likely", told=True, keep_orders=True
    )
    doctor_requests.send_to_doctor(by=nurse, patient=other, note="Dizzy")
    calls.record_call(by=nurse, patient=other, outcome="no_answer")
    registration.edit_patient(
        by=nurse, patient=other, version=Patient.objects.get(pk=other.pk).version, changes={"village": "Hilltop"}
    )
    links = links_to_a_patient()
    moving = [link for link in links if not getattr(link.model, "DERIVED", False)]
    core = [link for link in moving if link.model._meta.app_label in ("patients", "predictions")]
    assert [link for link in core if not rows_of(link, other)] == [], "give this test a row in the new table"
    before = {link: rows_of(link, other) + rows_of(link, kept) for link in moving}

    merging.merge_patients(by=nurse, kept=kept, other=other)

    assert [link for link in moving if rows_of(link, other) or rows_of(link, kept) < before[link]] == []
    assert not WorkItem.objects.filter(patient=other).exists() and not DuplicatePair.objects.exists()
    assert sum(MonthlyCount.objects.values_list("new", flat=True)) == 1
    assert len(load_record(kept).open_orders) == 2
    assert load_care(kept).open_flags
    add_result(nurse, kept, "fasting", "5.0 mmol/L")
    assert not load_record(kept).open_orders


def test_the_old_number_name_phone_and_address_lead_to_the_kept_record(nurse):
    kept = register(nurse, "Musa", sex="male", age=55, birth_date_estimated=True, consent_to_call=True)
    born = date(nurse.facility.today().year - 57, 3, 9)
    other = register(nurse, "Musa Bello", sex="male", birth_date=born, phone="0803 555 0100", consent_to_call=False)
    client = signed_in(nurse)
    fill_in(client, reverse("patients:merge", args=[kept.uuid, other.uuid]), decision="merge")
    assert [find(nurse, typed) for typed in (other.number, "Bello", other.phone)] == [[kept]] * 3
    assert kept.shown_number in text_of(client.get(other.get_absolute_url()))
    kept = Patient.objects.get(pk=kept.pk)
    assert (kept.birth_date, kept.birth_date_estimated, kept.phone, kept.consent_to_call) == (
        born,
        False,
        other.phone,
        False,
    )


def test_nothing_is_saved_to_a_record_that_has_just_been_merged_away(nurse):
    kept, other = register(nurse), register(nurse)
    merging.merge_patients(by=nurse, kept=kept, other=other)
    with pytest.raises(ValidationError, match="just been merged"):
        add_visit(nurse, other, pulse=70)


def test_a_merge_never_turns_diabetes_into_no_diabetes(nurse, doctor):
    kept, other = register(nurse), register(nurse)
    for patient, kind in ((other, "type_2"), (kept, "no_diabetes")):
        diagnoses.diagnose(by=doctor, patient=patient, kind=kind, settles=[], note="Judgement")
    with pytest.raises(ValidationError, match="diagnoses disagree"):
        merging.merge_patients(by=nurse, kept=kept, other=other)


def test_two_people_stay_apart_through_later_edits(nurse):
    first, second, client = register(nurse), register(nurse), signed_in(nurse)
    fill_in(client, reverse("patients:merge", args=[first.uuid, second.uuid]), decision="apart")
    registration.edit_patient(
        by=nurse, patient=first, version=1, changes={"birth_date": first.birth_date + timedelta(1)}
    )
    assert "No two records" in text_of(client.get(reverse("patients:duplicates")))
