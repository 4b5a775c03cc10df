from datetime import timedelta

from clinic.accounts.models import Facility
from patients.imports.undoing import kept_patients
from patients.models import Patient
from patients.record import load_record
from patients.sharing.services import grants, transfer


def test_undo_by_grant_holder_keeps_transferred_patient(nurse, make_user, bring_in, undo):
    run = bring_in(f"Name,Sex,Age,Visit date,Pulse\nAda Okafor,F,45,{nurse.facility.today()},70\n").run
    patient, hospital = Patient.objects.get(), Facility.objects.create(name="District Hospital")
    transfer.transfer(by=nurse, patient=patient, to=hospital)
    colleague = make_user("colleague", "nurse", facility=hospital)
    grants.grant(by=colleague, patient=patient, to=nurse, lasts=timedelta(days=1))
    undo(run)
    record = load_record(patient)
    assert (record.patient.name, len(record.visits)) == ("Ada Okafor", 1)
    assert "Belongs to another facility" in str(kept_patients(run))
