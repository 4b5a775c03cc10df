from datetime import timedelta
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.audit import trail
from clinic.web.forms import form_page, posted, submit
from patients.models import Patient
from patients.sharing.forms import EmergencyForm, GrantForm, TransferForm
from patients.sharing.models import Grant
from patients.sharing.services import emergency, grants, transfer
from patients.views import lookup
from patients.views.pages import patient_form

_MOST_LISTED = 200


@requires(Permission.VIEW_PATIENTS)
def shared(request: Request) -> HttpResponse:
    current = Grant.objects.current().select_related("patient__facility", "user__facility").order_by("ends_at")
    received = list(current.held_by(request.user)[:_MOST_LISTED])
    given = list(current.filter(patient__facility=request.user.facility_id)[:_MOST_LISTED])
    audit.note(request.user, "list.opened", page="shared", rows=len(received) + len(given))
    return render(request, "sharing/shared.html", {"received": received, "given": given})


@requires(Permission.RECORD_CARE)
def share(request: Request, patient: UUID) -> HttpResponse:
    found = _own_patient(request, patient)
    form = GrantForm(posted(request), by=request.user)

    def save() -> str:
        data = form.cleaned_data
        lasts = timedelta(days=data["days"])
        grants.grant(by=request.user, patient=found, to=data["colleague"], lasts=lasts, reason=data["reason"])
        return reverse("sharing:share", args=[found.uuid])

    return submit(request, form, save, _("Access granted.")) or patient_form(
        request,
        found,
        form,
        title=_("Share with a colleague elsewhere"),
        template="sharing/share.html",
        grants=found.grants.select_related("user__facility", "granted_by").order_by("-pk")[:_MOST_LISTED],
    )


@requires(Permission.RECORD_CARE)
@require_POST
def revoke(request: Request, grant: UUID) -> HttpResponse:
    own = Grant.objects.filter(Q(user=request.user) | Q(patient__facility=request.user.facility_id))
    found = get_object_or_404(own, uuid=grant)
    grants.revoke(by=request.user, grant=found)
    messages.success(request, _("Access has ended."))
    if "from_chart" in request.POST:
        return redirect("sharing:share", found.patient.uuid)
    return redirect("sharing:shared")


@requires(Permission.RECORD_CARE)
def transfer_patient(request: Request, patient: UUID) -> HttpResponse:
    found = _own_patient(request, patient)
    form = TransferForm(posted(request), by=request.user)

    def save() -> str:
        transfer.transfer(by=request.user, patient=found, to=form.cleaned_data["facility"])
        return reverse("patients:search")

    return submit(request, form, save, _("The patient is transferred.")) or patient_form(
        request,
        found,
        form,
        title=_("Transfer to another facility"),
        lead=_(
            "The whole record moves, with its open alerts, flags and tests. Only the other facility can send it back. "
            "Tell them about anything urgent."
        ),
        button=_("Transfer"),
    )


@requires(Permission.VIEW_PATIENTS)
def emergency_access(request: Request) -> HttpResponse:
    form = EmergencyForm(posted(request), by=request.user)

    def save() -> str:
        emergency.open_in_emergency(by=request.user, patient=form.patient, reason=form.cleaned_data["reason"])
        return form.patient.get_absolute_url()

    lead = _(
        "Opens the record of another facility's patient for %(hours)d hours, when their care cannot wait. "
        "That facility sees that you did, and an admin reviews it."
    ) % {"hours": emergency.LASTS.total_seconds() // 3600}
    return submit(request, form, save) or form_page(
        request, form, title=_("Emergency access"), lead=lead, button=_("Open the record")
    )


@requires(Permission.DECIDE_CARE)
def readers(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    by_people = trail.of_patient(found.uuid).exclude(actor=None)
    page = trail.page(by_people, request.GET.get("before", ""))
    return render(request, "sharing/readers.html", {"patient": found, "page": page})


def _own_patient(request: Request, uuid: UUID) -> Patient:
    patient = lookup.patient(request, uuid)
    if patient.facility_id != request.user.facility_id:
        raise PermissionDenied
    return patient
