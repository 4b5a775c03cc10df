"""Audit digest formats are fixed, and each event is verified in the format that its digest names."""

from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pytest

from clinic.accounts.models import Facility
from clinic.audit import digests
from clinic.audit import services as audit
from clinic.audit.models import Event
from clinic.audit.verifying.rows import audited_models
from patients.models import Diagnosis
from patients.services import diagnoses, merging
from tests.support.records import register


def test_audited_fields_match_pinned_lists():
    expected = {}
    for line in Path(__file__).with_name("audited_fields.txt").read_text().splitlines()[1:]:
        key, names = line.split(":")
        expected[key] = [set(part.split()) for part in names.split("|")]
    actual = {}
    for model in audited_models():
        previous = digests.get_digest_format(model, 0)
        for version in (1, *sorted(getattr(model, "AUDITED_SINCE", {}))):
            current = digests.get_digest_format(model, version)
            added = [{*current.fixed} - {*previous.fixed}, {*current.changing} - {*previous.changing}]
            actual[f"{model._meta.label_lower} {version}"] = added
            previous = current
    assert actual == expected


def test_later_audited_fields_have_constant_defaults():
    for model in audited_models():
        for version, names in getattr(model, "AUDITED_SINCE", {}).items():
            assert version > 1, model
            for field in map(model._meta.get_field, names):
                assert field.get_default() == field.get_default(), field


@contextmanager
def declare_audited_fields(model, **attributes):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in attributes.items():
            patch.setattr(model, name, value, raising=False)
        digests.get_digest_format.cache_clear()
        try:
            yield
        finally:
            digests.get_digest_format.cache_clear()


def get_format_versions(row):
    return [digest[0] for digest in Event.objects.filter(row=row.uuid).order_by("pk").values_list("digest", flat=True)]


def create_diagnosis(doctor, **options):
    patient = register(doctor)
    return diagnoses.diagnose(by=doctor, patient=patient, kind="type_2", settles=[], note="Symptoms", **options)


@pytest.fixture
def format_1_diagnosis(doctor):
    """A row written in format 1, after which format 2 adds `known_before` (fixed) and `birth_expected` (changing)."""
    added = ("known_before", "birth_expected")
    format_1 = tuple(name for name in Diagnosis.AUDITED if name not in added)
    with declare_audited_fields(Diagnosis, AUDITED=format_1, AUDITED_SINCE={}):
        diagnosis = create_diagnosis(doctor)
        may_change = (*Diagnosis.MAY_CHANGE, "birth_expected")
        with declare_audited_fields(Diagnosis, AUDITED_SINCE={2: added}, MAY_CHANGE=may_change):
            yield diagnosis


def assert_edit_reported(findings, row):
    (finding,) = findings()
    assert str(row.uuid) in finding and "was edited" in finding


def test_rows_of_both_formats_verify(format_1_diagnosis, doctor, findings):
    later = create_diagnosis(doctor, known_before=True)
    assert (get_format_versions(format_1_diagnosis), get_format_versions(later)) == (["1"], ["2"])
    assert findings() == []
    Diagnosis.objects.filter(pk=later.pk).update(known_before=False)
    assert_edit_reported(findings, later)


def test_format_1_row_verifies_after_merge_and_retirement(format_1_diagnosis, doctor, findings):
    merging.merge_patients(by=doctor, kept=register(doctor, name="Bola Eze"), other=format_1_diagnosis.patient)
    diagnoses.withdraw_diagnosis(by=doctor, diagnosis=Diagnosis.objects.get(), reason="Wrong patient")
    assert get_format_versions(format_1_diagnosis) == ["1", "2", "2"]
    assert findings() == []


@pytest.mark.parametrize("changes", [{"known_before": True}, {"birth_expected": date(2030, 1, 1)}])
def test_field_outside_last_event_must_hold_default(format_1_diagnosis, findings, changes):
    Diagnosis.objects.update(**changes)
    assert_edit_reported(findings, format_1_diagnosis)


@pytest.mark.parametrize("changes", [{"kind": "type_1"}, {"known_before": True}])
def test_format_2_event_does_not_hide_edit_of_fixed_field(format_1_diagnosis, doctor, findings, changes):
    Diagnosis.objects.update(**changes)
    diagnoses.withdraw_diagnosis(by=doctor, diagnosis=Diagnosis.objects.get(), reason="Wrong patient")
    assert_edit_reported(findings, format_1_diagnosis)


def test_format_2_event_may_set_added_changing_field(format_1_diagnosis, doctor, findings):
    Diagnosis.objects.update(birth_expected=date(2030, 1, 1))
    audit.record(doctor, "diagnosis.made", Diagnosis.objects.all())
    assert findings() == []


def test_added_field_is_changing_without_may_change():
    with declare_audited_fields(Facility, AUDITED=("name",), AUDITED_SINCE={2: ("criteria",)}):
        assert digests.get_digest_format(Facility, None) == (2, [], ["name", "criteria"], [])
