"""The quick ways to read and write rows give what Django's own give."""

from django.apps import apps
from django.db.models import Model

from clinic import prepared
from clinic.audit.models import Event
from patients.models import Patient, Reading, Visit
from predictions.models import Screening, WorkItem
from tests.support.records import HIGH_BY_RULE, add_visit, register, run_jobs


def stored(row):
    return {field.attname: vars(row)[field.attname] for field in row._meta.concrete_fields}


def test_rows_are_read_as_by_a_queryset(nurse):
    add_visit(nurse, register(nurse), **HIGH_BY_RULE)
    run_jobs()
    for model in (Patient, Visit, Reading, Screening, WorkItem, Event):
        usual = list(model.objects.order_by("pk"))
        quick = prepared.rows(model, "id", [row.pk for row in usual])
        assert list(map(stored, quick)) == list(map(stored, usual)) != []
        assert not any(row._state.adding for row in quick)


def test_each_inserted_row_gets_its_own_key_across_statements(nurse, monkeypatch):
    monkeypatch.setattr(prepared, "_MOST_PARAMETERS", 30)
    visit = add_visit(nurse, register(nurse), **HIGH_BY_RULE)
    new = [Reading(visit=visit, measure=f"m{number}", value=f"{number}.5") for number in range(10)]
    prepared.insert(new)
    found = Reading.objects.in_bulk([row.pk for row in new])
    assert [(found[row.pk].measure, found[row.pk].value) for row in new] == [(f"m{n}", n + 0.5) for n in range(10)]


def test_no_model_needs_the_init_that_reading_skips():
    assert [model for model in apps.get_models() if model.__init__ is not Model.__init__] == []
