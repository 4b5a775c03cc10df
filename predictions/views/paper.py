"""Pages to print for one patient."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from patients.views import lookup
from predictions.care.plan.lifestyle import select_advice
from predictions.care.presenters import patient as presenter
from predictions.care.state import Care, load_care

_RECENT = timedelta(days=2)


@requires(Permission.VIEW_PATIENTS)
def slip(request: Request, patient: UUID) -> HttpResponse:
    care = load_care(lookup.patient(request, patient))
    plan, measurements = care.plan, care.measurements
    return _page(
        request,
        "slip",
        care,
        notices=presenter.build_notices(plan),
        measurements=[presenter.describe_measurement(measurement) for measurement in measurements],
        has_pressure=any(measurement.evidence.code == "pressure" for measurement in measurements),
        return_visits=presenter.build_return_visits(plan),
        advice=[presenter.describe_advice(topic) for topic in select_advice(care.patient_record, plan, measurements)],
    )


@requires(Permission.VIEW_PATIENTS)
def referral(request: Request, patient: UUID) -> HttpResponse:
    care = load_care(lookup.patient(request, patient))
    # Recording "referred" closes an alert, but the hospital must still read what it was.
    measured = care.record.measured
    recent = [(row, alert) for row in measured if measured[-1].date - row.date <= _RECENT for alert in row.alerts]
    acted_on = [found for found in recent if found[1].danger and found not in care.record.open_alerts]
    return _page(request, "referral", care, acted_on=acted_on[-6:])


@requires(Permission.VIEW_RISK)
def report(request: Request, patient: UUID) -> HttpResponse:
    return _page(request, "report", load_care(lookup.patient(request, patient)))


def _page(request: Request, name: str, care: Care, **context: Any) -> HttpResponse:
    return render(
        request,
        f"predictions/paper/{name}.html",
        {"care": care, "record": care.record, "patient": care.patient, **context},
    )
