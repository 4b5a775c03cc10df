from datetime import date
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from clinic.web.forms import date_field
from patients.models import Sex, Site
from predictions.care.episodes import AGE_BANDS
from predictions.dashboard import GROUPINGS
from predictions.models import MonthlyCount, WorkItem

_ALL = ("", _("All"))


def _month_field(label: Any) -> forms.DateField:
    widget = forms.DateInput({"placeholder": "YYYY-MM"}, format="%Y-%m")
    widget.input_type = "month"
    return forms.DateField(label=label, input_formats=["%Y-%m"], widget=widget)


class RecallFilter(forms.Form):
    kind = forms.ChoiceField(
        label=_("Why"),
        required=False,
        choices=[_ALL, *(choice for choice in WorkItem.Kind.choices if choice[0] != "book")],
    )
    until = date_field(_("Due by"), required=False)
    flagged_only = forms.BooleanField(label=_("High risk only"), required=False)


class CountFilter(forms.Form):
    """Always bound: what the address leaves out takes its default."""

    facility = forms.TypedChoiceField(label=_("Facility"), coerce=int, required=False, empty_value=None)

    def __init__(self, query: dict[str, Any], user: User, **defaults: str) -> None:
        super().__init__(defaults | query)
        everywhere = user.can(Permission.MANAGE_SYSTEM)
        self.facilities = Facility.objects.all() if everywhere else Facility.objects.filter(pk=user.facility_id)
        self._offer("facility", self.facilities.values_list("pk", "name"))

    def _offer(self, name: str, choices: Any) -> None:
        self.fields[name].choices = [_ALL, *choices]  # type: ignore[attr-defined]

    def counts(self) -> QuerySet[MonthlyCount]:
        if not self.is_valid():
            return MonthlyCount.objects.none()
        lookups = {"start": "month__gte", "end": "month__lte", "site": "site_id"}
        chosen = {
            lookups.get(name, name): value
            for name, value in self.cleaned_data.items()
            if value not in (None, "") and name != "by"
        }
        return MonthlyCount.objects.filter(facility__in=[facility.pk for facility in self.facilities], **chosen)


class DashboardFilter(CountFilter):
    start = _month_field(_("From"))
    end = _month_field(_("To"))
    site = forms.TypedChoiceField(label=_("Site"), coerce=int, required=False, empty_value=None)
    sex = forms.ChoiceField(label=_("Sex"), choices=[_ALL, *Sex.choices], required=False)
    age_band = forms.ChoiceField(
        label=_("Age band"), choices=[_ALL, *((band, band) for band in AGE_BANDS)], required=False
    )
    by = forms.ChoiceField(label=_("Break down by"), choices=list(GROUPINGS.items()))
    field_order = ["start", "end"]

    def __init__(self, query: dict[str, Any], user: User) -> None:
        today = user.facility.today()
        start = date(today.year - (today.month < 12), today.month % 12 + 1, 1)
        super().__init__(query, user, start=f"{start:%Y-%m}", end=f"{today:%Y-%m}", by="month")
        sites = Site.objects.filter(facility__in=self.facilities).values_list("pk", "name")
        self._offer("site", [(0, _("At the clinic")), *sites])


class ReturnFilter(CountFilter):
    month = _month_field(_("Month"))
    field_order = ["month"]

    def __init__(self, query: dict[str, Any], user: User) -> None:
        super().__init__(query, user, month=f"{user.facility.today():%Y-%m}")
