from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import posted, submit
from patients.forms.care import StepForm
from patients.models import CareStep, Diagnosis
from patients.record import load_record
from patients.services import diagnoses
from patients.views import lookup
from patients.views.pages import ask_reason, patient_form


@requires(Permission.RECORD_CARE)
def record(request: Request, diagnosis: UUID) -> HttpResponse:
    found = lookup.row(request, Diagnosis, diagnosis)
    kinds = load_record(found.patient).steps_to_take
    form = StepForm(
        posted(request), kinds=kinds, initial={"kind": next(iter(kinds), None), "on": found.patient.facility.today()}
    )

    def save() -> str:
        diagnoses.record_step(by=request.user, diagnosis=found, **form.cleaned_data)
        return found.patient.get_absolute_url()

    return submit(request, form, save, _("Recorded.")) or patient_form(
        request, found.patient, form, title=_("Follow-up: %(diagnosis)s") % {"diagnosis": found.get_kind_display()}
    )


@requires(Permission.RECORD_CARE)
def undo(request: Request, step: UUID) -> HttpResponse:
    found = lookup.row(request, CareStep, step)
    return ask_reason(
        request,
        found,
        lambda reason: diagnoses.undo_step(by=request.user, step=found, reason=reason),
        title=_("Undo this step"),
        lead=_("“%(step)s” was recorded by mistake. The patient returns to the lists.")
        % {"step": found.get_kind_display()},
        done=_("Undone."),
    )


@requires(Permission.DECIDE_CARE)
def withdraw(request: Request, diagnosis: UUID) -> HttpResponse:
    found = lookup.row(request, Diagnosis, diagnosis)
    return ask_reason(
        request,
        found,
        lambda reason: diagnoses.withdraw_diagnosis(by=request.user, diagnosis=found, reason=reason),
        title=_("Withdraw this diagnosis"),
        lead=_("The flags and results that “%(diagnosis)s” settled open again.")
        % {"diagnosis": found.get_kind_display()},
        done=_("Diagnosis withdrawn."),
    )
