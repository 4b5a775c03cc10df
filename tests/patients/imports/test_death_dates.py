from datetime import timedelta

from patients.record import load_record
from tests.support.records import add_visit, register

HEADER = "Clinic number,Name,Sex,Age,Visit date,Systolic,Diastolic,Date of death\n"


def test_import_does_not_record_death_before_stored_visit(nurse, bring_in):
    patient, day = register(nurse), nurse.facility.today() - timedelta(days=7)
    add_visit(nurse, patient, systolic=230, diastolic=125)
    bring_in(f"{HEADER}{patient.number},Ada Okafor,F,45,{day},120,80,{day}\n")
    record = load_record(patient)
    assert (record.patient.died_on, len(record.visits), len(record.open_alerts)) == (None, 2, 1)


def test_import_rejects_visit_after_death_and_reports_its_danger(nurse, bring_in):
    today = nurse.facility.today()
    outcome = bring_in(f"{HEADER},Ada Okafor,F,45,{today},230,125,{today - timedelta(days=7)}\n")
    assert outcome.added == (0, 0, 0, 1)
    assert "Very high blood pressure" in str(outcome.dangers)
