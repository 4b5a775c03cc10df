from datetime import timedelta

from patients.services import alerts, diagnoses, doctor_requests, orders
from tests.routes import ADMIN, CLINICIANS, DOCTOR
from tests.support.records import HIGH_BY_RULE, add_result, add_visit, register, run_jobs

_FOR_CLINICIANS = """
    search register duplicates chart history card edit choose-merge merge vitals unordered-result visit correct-visit
    void-visit enter-result close-order instructions result correct-result void-result care-step undo-step outreach
    outreach-entries blank-register
    send-to-doctor cancel-request
"""
ROUTES = {f"patients:{name}": CLINICIANS for name in _FOR_CLINICIANS.split()} | {
    "patients:order": DOCTOR,  # and nurses, under a standing order
    "patients:act-on-alerts": DOCTOR,  # and nurses, where no doctor is on site
    "patients:undo-alert-action": DOCTOR,
    "patients:withdraw-diagnosis": DOCTOR,
    "patients:alert-limits": ADMIN,
}


def arguments(staff):
    nurse, doctor = staff["nurse"], staff["doctor"]
    patient, today = register(nurse), nurse.facility.today()
    visit = add_visit(nurse, patient, **HIGH_BY_RULE, systolic=220, diastolic=120)
    result = add_result(nurse, patient, "fasting", "8.0 mmol/L")
    order = orders.order_test(by=doctor, patient=patient, test="ogtt", due=today + timedelta(days=1))
    diagnosis = diagnoses.diagnose(
        by=doctor, patient=patient, kind="prediabetes", settles=[], note="Borderline", keep_orders=True
    )
    step = diagnoses.record_step(by=nurse, diagnosis=diagnosis, kind="told", on=today)
    run_jobs()
    return {
        "patient": patient.uuid,
        "other": register(nurse).uuid,
        "visit": visit.origin,
        "result": result.origin,
        "order": order.uuid,
        "diagnosis": diagnosis.uuid,
        "step": step.uuid,
        "alert_action": alerts.act_on_alerts(by=doctor, patient=patient, settles=[], kind="treated").uuid,
        "doctor_request": doctor_requests.send_to_doctor(by=nurse, patient=patient, note="Dizzy").uuid,
        "test": "hba1c",
        "facility": nurse.facility.uuid,
    }
