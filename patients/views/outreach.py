from dataclasses import asdict
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit
from patients.forms.arrival import OutreachForm
from patients.models import Visit
from patients.record import load_record
from patients.services.measuring import alert_limits
from patients.views import lookup
from patients.views.arrivals import audit_number_owner, record_arrival
from patients.views.outreach_session import OutreachRegister, load_register, store_register

REGISTER_LINES = 14


@requires(Permission.RECORD_CARE)
def enter(request: Request) -> HttpResponse:
    """After a save the page comes back with the date, site and meter kept, and that person's outcome on top."""
    facility, last, stored = request.user.facility, _last_entry(request), load_register(request)
    register = stored
    if last:  # the URL outranks the session, so that each tab keeps its own register
        register = OutreachRegister(last.date, str(last.site or ""), request.GET.get("meter", ""))
    form = OutreachForm(posted(request), facility=facility, initial=asdict(register), accepted_date=stored.date)

    def save() -> str:
        visit, meter = record_arrival(request, form), form.cleaned_data["meter"]
        store_register(request, OutreachRegister(visit.date, str(visit.site or ""), meter))
        return reverse("patients:outreach", query={"last": visit.origin, "meter": meter})

    if response := submit(request, form, save):
        return response
    audit_number_owner(request, form)
    shown = {"visit": last, "record": load_record(last.patient)} if last and not form.is_bound else {}
    form.focus(None if shown else "name")
    if not form.is_bound and register.date != facility.today():
        form.fields["date"].help_text = _("Not today: kept from your last entry.")
    return form_page(request, form, title=_("Outreach"), template="patients/outreach.html", last=shown)


@requires(Permission.RECORD_CARE)
def blank_register(request: Request) -> HttpResponse:
    return render(
        request,
        "patients/blank_register.html",
        {"lines": range(1, REGISTER_LINES + 1), "limits": _paper_limits(request)},
    )


def _paper_limits(request: Request) -> dict[str, object]:
    facility = request.user.facility
    return {
        name: limit.by_unit.get(facility.glucose_unit, limit.by_unit.get("mmHg"))
        for name, limit in alert_limits(facility).items()
    }


def _last_entry(request: Request) -> Visit | None:
    try:
        origin = UUID(request.GET.get("last", ""))
    except ValueError:
        return None
    return lookup.revisions(request, Visit, origin)[0]
