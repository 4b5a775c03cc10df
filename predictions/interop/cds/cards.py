"""Cards: dangers first, then the care plan's other urgent actions, then the risk with its reasons and the next step."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from uuid import uuid4

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical.catalogue import MEASURES
from patients.clinical.criteria import Criteria
from patients.clinical.danger import Alert, describe_pressure
from patients.clinical.flags import Band, highest
from predictions.care.plan.actions import ActionKind, CareAction, CarePlan, Status
from predictions.care.plan.unsaved import build_unsaved_plan
from predictions.care.presenters.clinician import Advice, describe_action, get_next_step
from predictions.care.presenters.evidence import describe_evidence
from predictions.interop import codes
from predictions.interop.cds.picture import Picture
from predictions.interop.cds.prefetch import Prefetch, lacking
from predictions.interop.outcomes import Json
from predictions.interop.reading.observations import SentObservation
from predictions.risk_view import MAIN_REASONS, RiskView
from predictions.scoring.assess import NotScored, assess, describe_reason
from predictions.services import versions

_LONGEST_SUMMARY = 139
_MOST_GAPS_SHOWN = 5
_OWN_CARD = (ActionKind.REVIEW_BLOOD_PRESSURE, ActionKind.REVIEW_LOW_PRESSURE, ActionKind.REVIEW_DIABETES)


def cards_for(prefetch: Prefetch, facility: Facility) -> list[Json]:
    """A prefetch with a key missing is refused, unless what did come is alarming."""
    if prefetch.is_dead:
        return []
    picture, version = Picture(prefetch, facility), versions.active_version()
    alerts = sorted(picture.alerts(), key=lambda each: not each[0].danger)
    found = assess(versions.load(version), picture.values, Criteria(facility.criteria))
    if found.not_scored != NotScored.DIAGNOSED:
        flags = sorted([*found.flags, *picture.earlier_flags()], key=lambda flag: -flag.band.rank)
        found = replace(found, flags=flags, band=highest([found.band, *(flag.band for flag in flags)]))
    *earlier, current = picture.build_entries([alert for alert, _day in alerts])
    plan = build_unsaved_plan(current, found, earlier)
    actions = [action for action in plan.actions if action.kind in _OWN_CARD]
    cards = [
        *(_alert_card(alert, day) for alert, day in alerts if alert.danger),
        *(_action_card(action, plan) for action in actions),
        *(_alert_card(alert, day) for alert, day in alerts if not alert.danger and not _is_repeated(alert, actions)),
    ]
    if found.not_scored == NotScored.DIAGNOSED:
        return cards
    if prefetch.absent:
        if found.band != Band.HIGH and plan.is_routine:
            raise lacking(prefetch.absent)
        picture.gaps.append(_("Not sent: %(keys)s.") % {"keys": ", ".join(prefetch.absent)})
    return [*cards, _risk_card(picture, plan, RiskView.of_assessment(found, picture.values, version))]


def _is_repeated(prompt: Alert, actions: Sequence[CareAction]) -> bool:
    """Return whether an action's card already says more about the reading of `prompt`."""
    return prompt.code == "pressure_recheck" and any(action.has_evidence("pressure") for action in actions)


def _action_card(action: CareAction, plan: CarePlan) -> Json:
    advice = describe_action(action, plan)
    evidence = [f"{describe_evidence(each)} ({each.date})" for each in action.evidence]
    return _card("warning", f"{advice.title}. {evidence[0]}", [_plain(advice.text), _list(_("Based on"), evidence)])


def _alert_card(alert: Alert, day: date | None) -> Json:
    summary = _("%(finding)s (%(day)s)") % {
        "finding": alert.finding,
        "day": day or _("from a faulty observation: check it"),
    }
    return _card("critical" if alert.danger else "warning", summary, [_plain(alert.action)])


def _risk_card(picture: Picture, plan: CarePlan, view: RiskView) -> Json:
    advice = get_next_step(plan) or Advice("unknown", _("The risk is unknown"), "")
    next_step, title = str(advice), advice.title
    is_for_doctor = plan.diabetes.status == Status.SUSPECTED
    # What is missing may be the worst of it, so only a flag stands on part of a record.
    is_withheld = bool(picture.gaps) and view.band != Band.HIGH
    shows_number = view.shows_number and not is_withheld
    if is_withheld:
        summary = _("Diabetes risk unknown: the record came incomplete or has doubtful values")
        next_step = _("Do not reassure the patient. Check the record, or screen them afresh.")
    elif view.band:
        band = {Band.LOW: _("low"), Band.MEDIUM: _("medium"), Band.HIGH: _("high")}[view.band]
        parts = [band, *([view.percent] if shows_number else [])]
        parts += [_("provisional (no recent glucose)")] if view.is_provisional and view.band != Band.HIGH else []
        summary = _("Diabetes risk %(risk)s. %(step)s") % {"risk": ", ".join(parts), "step": title}
    else:
        summary = _("Diabetes risk unknown. %(why)s") % {"why": view.not_scored.why if view.not_scored else ""}
    reasons = [flag.text for flag in view.flags]
    sections = [_section(_("Next step"), next_step)]
    if shows_number:
        reasons += [describe_reason(key, size, view.observations) for key, size in view.reasons[:MAIN_REASONS]]
        sections += [_section(_("Chance of undiagnosed diabetes"), view.odds)]
    sections += [
        _list(_("Reasons"), reasons),
        _list(_("Problems with the data"), list(dict.fromkeys(picture.gaps))[:_MOST_GAPS_SHOWN]),
        _section(_("Based on"), "; ".join(map(_dated, picture.used))),
        _section(_("Too old to use"), "; ".join(map(_dated, picture.stale))),
        _section(_("Not known"), "; ".join(view.missing)),
        _plain(_("A score is a reason to test, never a diagnosis. Model: %(name)s.") % {"name": _model_name(view)}),
    ]
    return _card("warning" if is_for_doctor or is_withheld else "info", summary, sections)


def _model_name(view: RiskView) -> str:
    return view.version.name if view.version else ""


def _dated(sent: SentObservation) -> str:
    if sent.name == codes.PRESSURE:
        return _("Blood pressure %(value)s (%(day)s)") % {"value": describe_pressure(sent.values), "day": sent.day}
    measure = MEASURES[sent.name]
    return f"{measure.name} {measure.show(sent.values[sent.name])} ({sent.day})"


def _card(indicator: str, summary: str, sections: Iterable[str]) -> Json:
    return {
        "uuid": str(uuid4()),
        "summary": summary[:_LONGEST_SUMMARY],
        "indicator": indicator,
        "detail": "\n\n".join(filter(None, sections)),
        "source": {"label": "DiaScreen"},
    }


def _section(heading: str, text: str) -> str:
    return text and f"**{heading}:** {_plain(text)}"


def _list(heading: str, items: list[str]) -> str:
    return "\n".join([f"**{heading}:**", "", *(f"- {_plain(item)}" for item in items)]) if items else ""


def _plain(text: str) -> str:
    """A sender's text, quoted in a message, must not become a link or a tag."""
    return re.sub(r"[\\`*_\[\]<>&~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
