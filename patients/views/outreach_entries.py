"""The list of one day's visits, for checking against the paper register."""

from datetime import date
from typing import Any

from django import forms
from django.db.models import BigIntegerField, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from clinic.accounts.access import Request, requires
from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.web.forms import date_field
from patients.models import Site, Visit
from patients.record import attach_readings, load_records
from patients.views.outreach_session import load_register

PAGE_SIZE = 25  # each row needs a care plan


class EntryFilterForm(forms.Form):
    date = date_field(_("Date"))
    site = forms.ModelChoiceField(
        Site.objects.none(), label=_("Outreach site"), required=False, empty_label=_("All, and the clinic")
    )
    before = forms.IntegerField(required=False, min_value=0, max_value=BigIntegerField.MAX_BIGINT)

    def __init__(self, data: Any, *, facility: Facility) -> None:
        super().__init__(data)
        self.fields["site"].queryset = facility.sites.all()  # type: ignore[attr-defined]


def filter_visits(user: User, day: date, site: Site | None = None, before: int | None = None) -> QuerySet[Visit]:
    """Return the facility's current visits of `day` with a key below `before`, newest first, from the date index."""
    visits = Visit.objects.current().visible_to(user).filter(date=day, facility=user.facility_id)
    if site:
        visits = visits.filter(site=site)
    if before is not None:
        visits = visits.filter(pk__lt=before)
    return visits.select_related("site").order_by("-pk")


@requires(Permission.VIEW_PATIENTS)
def list_entries(request: Request) -> HttpResponse:
    """With no query string, list the register that the user is entering."""
    facility, register = request.user.facility, load_register(request)
    form = EntryFilterForm(
        request.GET or {"date": register.date, "site": facility.sites.filter(name=register.site).first()},
        facility=facility,
    )
    context: dict[str, Any] = {"filters": form}
    if form.is_valid():
        day, site, before = (form.cleaned_data[name] for name in ("date", "site", "before"))
        visits = list(filter_visits(request.user, day, site, before)[: PAGE_SIZE + 1])
        if visits[PAGE_SIZE:]:
            del visits[PAGE_SIZE:]
            context["next_before"] = visits[-1].pk
        attach_readings("visit_id", visits)
        records = {record.patient.pk: record for record in load_records({visit.patient_id for visit in visits})}
        context |= {"day": day, "site": site, "rows": [(visit, records[visit.patient_id]) for visit in visits]}
        audit.note(request.user, "list.opened", page="outreach-entries", rows=len(visits))
    return render(request, "patients/outreach_entries.html", context)
