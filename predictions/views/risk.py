from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted
from patients.clinical import checks
from patients.clinical.criteria import Criteria
from patients.models import Visit
from patients.record import load_record
from patients.views import lookup
from predictions.care.state import load_care
from predictions.forms.decisions import TryForm
from predictions.risk_view import RiskView
from predictions.scoring.assess import assess
from predictions.services import scoring, versions


@requires(Permission.VIEW_PATIENTS)
def outcome(request: Request, visit: UUID) -> HttpResponse:
    """The part of a page that waits for a visit's score."""
    found = lookup.revisions(request, Visit, visit)[0]
    context = {"visit": found, "record": load_record(found.patient), "brief": "brief" in request.GET}
    return render(request, "predictions/parts/outcome.html", context)


@requires(Permission.RECORD_CARE)
@require_POST
def score_again(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    scoring.score_again(by=request.user, patient=found)
    return redirect(found)


@requires(Permission.VIEW_RISK)
def try_values(request: Request, visit: UUID) -> HttpResponse:
    found = lookup.revisions(request, Visit, visit)[0]
    care = load_care(found.patient)
    if not (screened := care.screened(found)) or not care.shows_risk:
        return redirect(found)
    form = TryForm(posted(request), facility=request.user.facility, observations=screened.observations)
    saved, tried = RiskView.of_visit(screened), None
    if form.is_valid():
        for key, problem in checks.impossible(form.observations).items():
            form.add_error(key if key in form.fields else None, problem)
    if form.is_valid():
        version = saved.version or versions.active_version()
        assessment = assess(versions.load(version), form.observations, Criteria(found.criteria))
        tried = RiskView.of_assessment(assessment, form.observations, version)
    context = {"patient": found.patient, "visit": found, "form": form, "saved": saved, "tried": tried}
    return render(request, "predictions/try.html#answer" if request.htmx else "predictions/try.html", context)
