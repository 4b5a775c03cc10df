from datetime import date, timedelta

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.models import LabOrder, Patient
from patients.record import load_record
from patients.services.changes import add, changing
from patients.services.orders import close_order
from patients.services.registration import revise
from predictions.models import Call

Outcome = Call.Outcome
_DAYS_TO_NEXT_CALL: dict[str, int] = {Outcome.AGREED: 7, Outcome.NO_ANSWER: 2, Outcome.CALL_LATER: 1}
_DAYS_AFTER_A_NO = 90
_CLOSES_ORDERS: dict[str, str] = {
    Outcome.DECLINED: LabOrder.Closure.DECLINED,
    Outcome.MOVED: LabOrder.Closure.CANCELLED,
}


def record_call(*, by: User, patient: Patient, outcome: str, on: date | None = None, note: str = "") -> Call:
    """`on` is the day they will come, the day to call again, or the day they died."""
    with changing(by, Permission.RECORD_CARE, [patient]):
        record, today = load_record(patient), patient.facility.today()
        again = today + timedelta(days=_DAYS_TO_NEXT_CALL.get(outcome, _DAYS_AFTER_A_NO))
        if outcome == Outcome.DIED:
            revise(by, record.patient, {"died_on": on or today}, _("Learned in a call"))
        elif on and outcome in _DAYS_TO_NEXT_CALL:
            if not today <= on <= today + timedelta(days=366):
                raise ValidationError({"on": _("Choose a day from today to a year ahead.")})
            again = on + timedelta(days=outcome == Outcome.AGREED)
        if outcome in _CLOSES_ORDERS:
            for order in record.open_orders:
                close_order(
                    by=by, order=order, closure=_CLOSES_ORDERS[outcome], reason=note or str(Outcome(outcome).label)
                )
        call = Call(
            patient=patient,
            facility=record.patient.facility,
            outcome=outcome,
            date=today,
            call_again_on=again,
            expected_on=on if outcome == Outcome.AGREED else None,
            note=note,
        )
        add(by, "call.made", call)
    return call
