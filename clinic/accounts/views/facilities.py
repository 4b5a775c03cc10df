from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts import services
from clinic.accounts.access import Request, requires
from clinic.accounts.forms.people import FacilityForm
from clinic.accounts.models import Facility
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit


@requires(Permission.MANAGE_USERS)
def facilities(request: Request) -> HttpResponse:
    return render(request, "accounts/facilities.html", {"facilities": Facility.objects.all()})


@requires(Permission.MANAGE_USERS)
def edit_facility(request: Request, facility: UUID | None = None) -> HttpResponse:
    instance = (
        get_object_or_404(Facility, uuid=facility) if facility else Facility(time_zone=request.user.facility.time_zone)
    )
    form = FacilityForm(posted(request), instance=instance)

    def save() -> str:
        services.save_facility(by=request.user, facility=form.instance)
        return reverse("accounts:facilities")

    return submit(request, form, save, _("Facility saved.")) or form_page(
        request,
        form,
        title=_("Facility settings") if facility else _("Add a facility"),
        lead=_("Visits and results already entered keep their units and criteria.") if facility else "",
        back=reverse("accounts:facilities"),
    )
