"""Clinical values as words."""

from django import template
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import User
from patients.clinical.catalogue import MEASURES
from patients.clinical.checks import base_value, with_derived
from patients.clinical.criteria import Criteria, Range
from patients.clinical.danger import DEFAULT_LIMITS, Alert, describe_pressure
from patients.clinical.diagnosis import append_caveats
from patients.clinical.measure import Quantity
from patients.models import LabResult, Patient, Sex, Visit
from patients.record import Record
from patients.services import alerts, orders

register = template.Library()

_RANGES = {
    Range.NORMAL: (_("Normal range"), "low"),
    Range.PREDIABETES: (_("Prediabetes range"), "medium"),
    Range.GESTATIONAL: (_("Gestational diabetes range"), "high"),
    Range.DIABETES: (_("Diabetes range"), "high"),
}


@register.filter
def age_and_sex(patient: Patient) -> str:
    age = gettext("about %(age)s") if patient.birth_date_estimated else gettext("%(age)s y")
    return f"{age % {'age': patient.age}} · {Sex(patient.sex).label}"


@register.filter
def summary(visit: Visit) -> dict[str, str]:
    """The main readings, by name, for a table row or a slip."""
    known = with_derived(visit.observations)
    shown: dict[str, str] = {
        key: MEASURES[key].show(known[key]) for key in ("glucose", "weight", "waist", "hba1c") if key in known
    }
    if "hba1c" in shown and known.get("pregnant"):
        shown["hba1c"] = append_caveats(shown["hba1c"], ["pregnancy"])
    if "glucose_timing" in known:
        shown["timing"] = MEASURES["glucose_timing"].show(known["glucose_timing"]).lower()
    if "systolic" in known or "diastolic" in known:
        shown["pressure"] = describe_pressure(known)
    if bmi := base_value(known, "bmi"):
        shown["bmi"] = f"{bmi:.1f}"
    return shown


@register.filter
def all_values(visit: Visit) -> list[tuple[str, str]]:
    known = with_derived(visit.observations)
    if isinstance(bmi := known.get("bmi"), Quantity):
        known["bmi"] = Quantity(round(bmi.value, 1), bmi.unit)
    shown = {key: measure.show(known[key]) for key, measure in MEASURES.items() if key in known}
    if "hba1c" in shown:
        shown["hba1c"] = summary(visit)["hba1c"]
    return [(MEASURES[key].name, text) for key, text in shown.items()]


@register.filter
def classified(result: LabResult) -> list[dict[str, str]]:
    """Each value with its range, under the criteria that the facility follows now."""
    found = []
    for item in result.evidence:
        kind = item.range(Criteria(result.patient.facility.criteria))
        label, tone = _RANGES[kind] if kind else (_("No diagnostic range"), "unknown")
        if item.test != "hba1c" and not DEFAULT_LIMITS["glucose_low"].reached_by(item.result):
            label, tone = _("Too low"), "high"
        name = str(label)
        if item.all_caveats:
            name, tone = gettext("%(range)s, but unreliable") % {"range": name}, "unknown" if tone == "low" else tone
        found.append({"text": str(item), "range": name, "tone": tone})
    return found


@register.filter
def open_prompts(record: Record, row: Visit | LabResult) -> list[Alert]:
    """Return the prompts of `row`, without those that a later visit on the same day has answered."""
    later = {
        key
        for visit in record.visits
        if visit.date == row.date and visit.taken_at > row.taken_at
        for key in visit.observations
    }
    answers = {"test_ketones": "ketones", "pressure_recheck": "systolic"}
    return [alert for alert in row.alerts if not alert.danger and answers.get(alert.code) not in later]


register.filter(alerts.may_act_on_alerts)


@register.filter
def may_order(user: User) -> bool:
    return orders.may_order(user)
