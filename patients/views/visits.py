from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted, submit
from patients.forms.vitals import CorrectVitalsForm, VitalsForm, carried_over, usual_meter
from patients.models import Visit
from patients.record import load_record
from patients.services import measuring, visits
from patients.services.changes import require_can_retire
from patients.services.correction_reasons import resolve_correction_reason
from patients.views import lookup
from patients.views.pages import ask_reason, measured_page, patient_form


@requires(Permission.RECORD_CARE)
def enter(request: Request, patient: UUID) -> HttpResponse:
    found, user = lookup.patient(request, patient), request.user
    known = carried_over(load_record(found))
    form = VitalsForm(
        posted(request),
        facility=user.facility,
        sex=found.sex,
        known=known | {"glucose_device": "meter"},
        initial={"meter": usual_meter(user)},
    )

    form.focus("weight" if "height" in known else "height")

    def save() -> str:
        form.require_new_values()
        return visits.record_visits(by=user, entries=[form.entry(found)])[0].get_absolute_url()

    return submit(request, form, save) or patient_form(
        request, found, form, title=_("Vitals"), template="patients/vitals.html", carried_over=bool(known)
    )


@requires(Permission.VIEW_PATIENTS)
def show(request: Request, visit: UUID) -> HttpResponse:
    return measured_page(request, Visit, visit, "visit")


@requires(Permission.RECORD_CARE)
def correct(request: Request, visit: UUID) -> HttpResponse:
    latest = lookup.revisions(request, Visit, visit)[0]
    require_can_retire(request.user, latest)
    initial = {
        "taken_at": latest.taken_at,
        "site": latest.site,
        "meter": latest.meter,
        "note": latest.note,
        "revision": latest.uuid,
    }
    form = CorrectVitalsForm(
        posted(request), facility=latest.facility, sex=latest.patient.sex, known=latest.observations, initial=initial
    )

    def save() -> str:
        entry = form.replacing(latest, form.entry(latest.patient))
        reason = resolve_correction_reason(latest, entry, form.cleaned_data["reason"])
        visits.correct_visit(by=request.user, visit=latest, entry=entry, reason=reason)
        return latest.get_absolute_url()

    return submit(request, form, save, _("Visit corrected.")) or patient_form(
        request, latest.patient, form, title=_("Correct a visit"), template="patients/vitals.html"
    )


@requires(Permission.RECORD_CARE)
def void(request: Request, visit: UUID) -> HttpResponse:
    latest = lookup.revisions(request, Visit, visit)[0]
    return ask_reason(
        request,
        latest,
        lambda reason: measuring.void(by=request.user, rows=[latest], reason=reason),
        title=_("Void this visit"),
        lead=_("For a visit that never happened, or was someone else's. Its flags and alerts go with it."),
        done=_("Visit voided."),
    )
