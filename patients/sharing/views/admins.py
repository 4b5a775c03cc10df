"""An admin's part, in which no patient's identity is shown."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit
from patients.sharing.forms import ErasureForm
from patients.sharing.models import Grant
from patients.sharing.services import emergency, erasure

_MOST_LISTED = 100


@requires(Permission.MANAGE_USERS)
def emergencies(request: Request) -> HttpResponse:
    taken = Grant.objects.filter(is_emergency=True).select_related("patient__facility", "user__facility", "reviewed_by")
    waiting = taken.to_review().order_by("pk")[:_MOST_LISTED]
    reviewed = taken.exclude(reviewed_at=None).order_by("-reviewed_at")[:_MOST_LISTED]
    rows = [
        (grant, emergency.reason_for_admin(grant), emergency.may_review(request.user, grant))
        for grant in (*waiting, *reviewed)
    ]
    return render(request, "sharing/emergencies.html", {"rows": rows})


@requires(Permission.MANAGE_USERS)
@require_POST
def review(request: Request, emergency_grant: UUID) -> HttpResponse:
    grant = get_object_or_404(Grant, uuid=emergency_grant, is_emergency=True)
    if request.POST.get("justified") in ("yes", "no"):
        try:
            emergency.review(by=request.user, grant=grant, justified=request.POST["justified"] == "yes")
        except ValidationError as error:
            messages.error(request, error.message)
    return redirect("sharing:emergencies")


@requires(Permission.MANAGE_SYSTEM)
def erase(request: Request) -> HttpResponse:
    form = ErasureForm(posted(request), by=request.user)

    def save() -> str:
        erasure.erase(by=request.user, patient=form.patient)
        return reverse("sharing:erase")

    return submit(request, form, save, _("The patient's identity is erased.")) or form_page(
        request, form, title=_("Erase a patient's identity"), template="sharing/erase.html"
    )
