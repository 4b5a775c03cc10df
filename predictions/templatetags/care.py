"""How the patients app's pages show flags and risk without importing them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.accounts.models import User
from clinic.accounts.permissions import Role
from clinic.audit import services as audit
from patients import trends
from patients.models import Patient, Visit
from patients.record import Record
from predictions import worklists
from predictions.care.page_presenters import PlanPresenter, WorkItemPresenter
from predictions.care.presenters import clinician
from predictions.care.state import Care, Screened, with_care
from predictions.models import Screening, WorkItem
from predictions.risk_view import RiskView, shown_percent
from predictions.worklists import Section

register = template.Library()

_ON_TODAY, _CALLS_ON_TODAY = 15, 5
_SLOW_AFTER = timedelta(seconds=10)
_BAND_NAMES = {"low": gettext_lazy("Low"), "medium": gettext_lazy("Medium"), "high": gettext_lazy("High")}


@register.simple_tag
def care_of(record: Record) -> Care:
    return with_care([record])[0]


@register.simple_tag
def today_lists(user: User) -> dict[str, worklists.Page]:
    """The top of each list, by the name of its section."""
    today = worklists.Today(user)
    return {
        section.name.lower(): today.read_page(section, size=_CALLS_ON_TODAY if section == Section.CALLS else _ON_TODAY)
        for section in today.sections
    }


@register.simple_tag
def note_today_opened(user: User) -> str:
    audit.note_unless_recent(user, "list.opened", page="today")
    return ""


@register.simple_tag
def own_entries(user: User) -> dict[str, Any]:
    note_today_opened(user)
    entries = worklists.own_entries(user)
    is_waiting = any(screened.status == Screening.Status.PENDING for screened, _care in entries)
    return {"entries": entries, "is_waiting": is_waiting, "is_expected": Role.NURSE in user.roles}


@register.filter
def cares_by_patient(rows: Sequence[tuple[Visit, Record]]) -> dict[int, Care]:
    records = {record.patient.pk: record for _visit, record in rows}
    return {care.patient.pk: care for care in with_care(list(records.values()))}


@register.filter
def care_for(cares: dict[int, Care], patient: Patient) -> Care:
    return cares[patient.pk]


@register.filter
def next_step(care: Care) -> clinician.Advice | None:
    return clinician.get_next_step(care.plan)


@register.filter
def present_plan(care: Care, user: User) -> PlanPresenter:
    return PlanPresenter(care, user)


@register.filter
def present_item(item: WorkItem, user: User) -> WorkItemPresenter:
    return WorkItemPresenter(item, user)


@register.filter
def screened(care: Care, visit: Visit) -> Screened | None:
    return care.screened(visit)


@register.filter
def risk_view(visit: Screened) -> RiskView:
    return RiskView.of_visit(visit)


@register.filter
def poll_delay(care: Care) -> str:
    """Blank once no score is awaited."""
    waiting = [s.screening.queued_at for s in care.visits if s.screening and s.status == Screening.Status.PENDING]
    return "" if not waiting else "slow" if timezone.now() - max(waiting) > _SLOW_AFTER else "quick"


@register.filter
def band_name(band: str) -> Any:
    return _BAND_NAMES[band]


@register.filter
def chance(risk: float) -> str:
    return shown_percent(risk)


@register.filter
def risk_trend(care: Care) -> trends.Trend | None:
    values = [
        trends.Value(s.visit.taken_at, s.risk, shown_percent(s.risk), "glucose" not in s.observations)
        for *_earlier, s in care.encounters
        if s.risk is not None and s.band == s.model_band
    ]
    return trends.trend(_("Risk"), values, key=_("○ without glucose. Bands set by a rule are left out."))


@register.filter
def waited(since: datetime) -> str:
    minutes = max(0, int((timezone.now() - since).total_seconds() // 60))
    if minutes < 1:
        return _("just now")
    if minutes < 120:
        return _("%(count)d min") % {"count": minutes}
    if minutes < 48 * 60:
        return _("%(count)d h") % {"count": minutes // 60}
    return _("%(count)d days") % {"count": minutes // (24 * 60)}
