import pytest

from patients.imports import undoing
from patients.models import LabOrder, Patient, Visit
from patients.search.query import find
from patients.services import measuring, merging, orders, visits
from predictions.models import MonthlyCount, WorkItem
from tests.support.records import add_result, add_visit, register, visit_entry


@pytest.fixture
def text(facility):
    rows = [f"{name},F,1970-01-31,{facility.today()},8.2" for name in ("Ada Okafor", "Eve Bello")]
    return "\n".join(["Name,Sex,DOB,Date,FBS (mmol/L)", *rows])


def names_with_visits():
    return sorted(visit.patient.name for visit in Visit.objects.current())


def test_undoing_leaves_no_trace_on_any_list_and_the_file_imports_again(bring_in, undo, text, nurse):
    undo(bring_in(text).run)
    assert (names_with_visits(), find(nurse, "Okafor"), WorkItem.objects.count()) == ([], [], 0)
    assert not any(MonthlyCount.objects.values_list("screened", flat=True))
    assert Visit.objects.count() == 2  # voided, not deleted
    assert bring_in(text).added == (2, 2, 0, 0)


def test_a_patient_who_was_there_before_stays_and_a_void_made_by_hand_holds(bring_in, undo, text, nurse):
    people = [
        register(nurse, name, birth_date=Patient._meta.get_field("birth_date").to_python("1970-01-31"))
        for name in ("Ada Okafor", "Eve Bello")
    ]
    run = bring_in(text).run
    measuring.void(by=nurse, rows=list(Visit.objects.filter(patient=people[1])), reason="Another person")
    undo(run)
    assert find(nurse, "Okafor") == people[:1]
    assert bring_in(text).added == (0, 1, 0, 0)


LATER_CARE = {
    "order": lambda by, visit: orders.order_test(by=by, patient=visit.patient, test="hba1c", due=visit.date),
    "result": lambda by, visit: add_result(by, visit.patient, "fasting", "7.5 mmol/L"),
    "correction": lambda by, visit: visits.correct_visit(
        by=by, visit=visit, entry=visit_entry(visit.patient, pulse=70), reason="Wrong"
    ),
}


@pytest.mark.parametrize("care", LATER_CARE)
def test_a_patient_with_later_care_is_left_and_listed(bring_in, undo, text, doctor, care):
    run = bring_in(text).run
    LATER_CARE[care](doctor, Visit.objects.order_by("pk").first())
    undo(run)
    assert names_with_visits() == [row.name for row in undoing.kept_patients(run)] == ["Ada Okafor"]
    assert find(doctor, "Bello") == []


def test_a_later_visit_keeps_its_patient_but_not_the_imported_visit(bring_in, undo, text, nurse):
    run = bring_in(text).run
    later = add_visit(nurse, find(nurse, "Okafor")[0], pulse=70)
    undo(run)
    assert (list(Visit.objects.current()), find(nurse, "Okafor")) == ([later], [later.patient])


@pytest.mark.parametrize("keep_imported", [True, False])
def test_a_merged_patient_keeps_their_record(bring_in, undo, text, nurse, keep_imported):
    typed = register(nurse, "Ada Typed")
    run = bring_in(text).run
    pair = [find(nurse, "Okafor")[0], typed]
    kept = merging.merge_patients(by=nurse, kept=pair[not keep_imported], other=pair[keep_imported])
    undo(run)
    assert (names_with_visits(), find(nurse, "Typed")) == ([], [kept])


def test_a_random_check_of_an_undone_visit_is_cancelled(bring_in, undo, facility):
    facility.random_check_percent = 100
    facility.save()
    run = bring_in("Name,Sex,Age,FBS (mmol/L),Weight (kg),Height (cm)\nAda,F,25,4.4,55,165").run
    assert LabOrder.objects.current().count() == 1
    undo(run)
    assert (LabOrder.objects.current().count(), WorkItem.objects.count()) == (0, 0)
