"""Stored figures -> what an admin should make of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from clinic.accounts.models import Facility
from clinic.web.tags import percent
from mlops.governance.models import DriftAlert, GateReport, LiveAudit
from mlops.ml.monitoring.audit import Figure
from mlops.ml.monitoring.drift import FEWEST_EARLIER, WINDOW
from mlops.ml.monitoring.gate import CALIBRATED, Verdict
from patients.clinical.catalogue import MEASURES
from predictions.scoring import inputs

GOOD_SENSITIVITY, SHOWN_SENSITIVITY, GOOD_AUROC, MOST_FAILURES = 0.75, 0.6, 0.75, 0.01
STALE_AFTER = timedelta(days=4)

VERDICTS = {
    Verdict.PASSED: ("success", gettext_lazy("Passed")),
    Verdict.TOO_LITTLE: ("unknown", gettext_lazy("Too little data")),
    Verdict.FAILED: ("error", gettext_lazy("Failed")),
    Verdict.UNSAFE: ("error", gettext_lazy("Unsafe")),
}
CHECKS = {
    "sanity": gettext_lazy("Safety cases"),
    "fasting": gettext_lazy("High fasting glucose"),
    "inputs": gettext_lazy("Inputs recorded here"),
    "evidence": gettext_lazy("Enough fresh cases"),
    "calibration": gettext_lazy("Risks are right, or no worse"),
    "ranking": gettext_lazy("Ranks people as well"),
    "sensitivity": gettext_lazy("Finds as many cases"),
    "net_benefit": gettext_lazy("Worth its tests"),
    "subgroups": gettext_lazy("No group loses"),
}
FIGURES = {
    "sensitivity": (
        gettext_lazy("Cases flagged"),
        gettext_lazy("Sensitivity: of the people with diabetes, the share flagged."),
    ),
    "ppv": (
        gettext_lazy("Flags confirmed"),
        gettext_lazy("PPV: of those flagged, the share whose test finds diabetes."),
    ),
    "tests_per_case": (gettext_lazy("Tests per case"), gettext_lazy("Flagged people tested for each case found.")),
    "auroc": (gettext_lazy("Ranking"), gettext_lazy("AUROC: 0.5 is chance and 1 is perfect.")),
    "expected_over_observed": (
        gettext_lazy("Predicted ÷ found"),
        gettext_lazy("Under 1, the risks shown are too low."),
    ),
    "slope": (
        gettext_lazy("Calibration slope"),
        gettext_lazy("Under 1, the risks are too extreme; over 1, too alike."),
    ),
    "flagged": (gettext_lazy("People flagged"), gettext_lazy("By the model or a clinical rule.")),
    "uptake": (gettext_lazy("Flagged and tested"), gettext_lazy("Of those flagged, the share with a result.")),
    "overrides": (gettext_lazy("Overridden"), gettext_lazy("Of the bands that a doctor reviewed.")),
    "failures": (gettext_lazy("Scores failed"), gettext_lazy("And not yet retried with success.")),
    "latency": (gettext_lazy("Wait for a score"), gettext_lazy("95 in 100 come within this time.")),
}
_FORMATS = {
    "tests_per_case": "{:.1f}",
    "auroc": "{:.2f}",
    "expected_over_observed": "{:.2f}",
    "slope": "{:.2f}",
    "latency": "{:.2f}\xa0s",
}


@dataclass(frozen=True)
class Answer:
    tone: str  # a notice's class
    finding: str
    advice: str = ""


def number(name: str, value: float) -> str:
    if name == "auroc" and value > 0.99:
        return ">0.99"
    return _FORMATS[name].format(value) if name in _FORMATS else percent(value)


def needs(figure: Figure) -> str:
    kinds = {
        "cases": lambda count: ngettext("%d more confirmed case", "%d more confirmed cases", count),
        "checks": lambda count: ngettext("%d more random-check result", "%d more random-check results", count),
        "flagged_tests": lambda count: ngettext(
            "%d more flagged person tested", "%d more flagged people tested", count
        ),
        "screenings": lambda count: ngettext("%d more screening", "%d more screenings", count),
        "flags": lambda count: ngettext("%d more flag", "%d more flags", count),
        "reviews": lambda count: ngettext("%d more review", "%d more reviews", count),
    }
    lacking = [kinds[kind](count) % count for kind, count in figure["needs"].items()]
    return _("Needs %(what)s") % {"what": ", ".join(lacking) or _("more varied results")}


def of_audit(audit: LiveAudit | None) -> Answer:
    if not audit or not audit.version.is_active:
        return Answer(
            "unknown", _("The active model has not been audited yet."), _("The audit runs by itself every day.")
        )
    if stale := _staleness(audit):
        return stale
    found, failures = audit.results["active"], audit.results["lately"]["failures"]
    caught, ratio, area = found["sensitivity"], found["expected_over_observed"], found["auroc"]
    if failures.get("low", 0) > MOST_FAILURES:
        text = _("%(share)s of the last month's scores failed.") % {"share": percent(failures["value"])}
        return Answer("error", text, _("If this began with a new version, roll back. Otherwise check the workers."))
    if area.get("high", 1) < GOOD_AUROC:
        return Answer(
            "error",
            _("The model ranks your patients poorly."),
            _("Try another version, or train one on your own data."),
        )
    if caught.get("high", 1) < GOOD_SENSITIVITY:
        text = _("The model misses too many cases: it flags at most %(share)s of them.") % {
            "share": percent(caught["high"])
        }
        return Answer("error", text, _("Lower the threshold for the high band."))
    if "value" in ratio and not (
        CALIBRATED[0] <= ratio["value"] <= CALIBRATED[1] or ratio["low"] <= 1 <= ratio["high"]
    ):
        text = (
            _("The model understates your patients' risk.")
            if ratio["value"] < 1
            else _("The model overstates your patients' risk.")
        )
        advice = _("It predicts %(count).0f cases for every 100 found. Retrain it.") % {"count": 100 * ratio["value"]}
        return Answer("warning", text, advice)
    if "needs" in caught:
        advice = _("%(needs)s. Keep the random check on, and enter every test result.") % {"needs": needs(caught)}
        return Answer("unknown", _("It is too early to tell whether the model is right for your patients."), advice)
    shown = {"share": percent(caught["low"])}
    if caught["low"] < SHOWN_SENSITIVITY:
        advice = _("So far it is only sure to flag %(share)s of cases. More random-check results will narrow that.")
        return Answer(
            "unknown", _("Nothing is shown to be wrong with the model, but the evidence is still thin."), advice % shown
        )
    if DriftAlert.objects.filter(Q(acknowledged_at=None) | Q(last_seen__gte=timezone.localdate(audit.at))).exists():
        advice = _("Today's results may be wrong while that lasts. Look into the drift alert.")
        return Answer("warning", _("The model has done well, but what it is given has changed."), advice)
    return Answer(
        "success",
        _("The model is doing well."),
        _("It flags at least %(share)s of cases. There is nothing to do.") % shown,
    )


def of_drift(audit: LiveAudit | None) -> Answer:
    """For when no alert is open."""
    if audit and (stale := _staleness(audit)):
        return stale
    if not (changes := audit.results["changes"] if audit else []):
        advice = _(
            "Comparisons start once a facility has about %(fewest)d screenings, some of them in the last month. "
            "Have nurses name the meter with each glucose."
        )
        return Answer("unknown", _("It is too early to tell."), advice % {"fewest": FEWEST_EARLIER + WINDOW})
    if any(abs(change["size"]) >= 1 for change in changes):
        advice = _("Once its cause is mended, it fades as new readings come in.")
        return Answer("warning", _("A change that was acknowledged is still there."), advice)
    advice = _("There is nothing to do. This is checked every day.")
    return Answer("success", _("No clear change from your earlier months."), advice)


def _staleness(audit: LiveAudit) -> Answer | None:
    if timezone.now() - audit.at <= STALE_AFTER:
        return None
    return Answer("warning", _("The last audit is several days old."), _("Update it, and check that the workers run."))


def of_gate(report: GateReport) -> Answer:
    faults = [check for check in report.results["checks"] if check["verdict"] == report.verdict]
    if report.verdict == Verdict.UNSAFE:
        return Answer("error", _("This model is unsafe and cannot be activated."), faults[0]["text"])
    if report.verdict == Verdict.FAILED:
        more = len(faults) - 1
        others = ngettext("It fails %d more check, below.", "It fails %d more checks, below.", more) % more
        advice = f"{faults[0]['text']} {others}" if more else faults[0]["text"]
        return Answer("error", _("Keep the active model: this one failed the gate."), advice)
    if report.verdict == Verdict.PASSED:
        advice = _("On your own patients, it does about as well as the active model or better.")
        return Answer("success", _("This model passed the gate, so you can activate it."), advice)
    if report.needs_override:
        advice = _("Wait for more test results, or override the gate if you have other grounds to trust it.")
        return Answer(
            "warning", _("There is too little data to tell whether this model is as good as the active one."), advice
        )
    advice = _("There is too little data to prove it better, but it changes only the risk shown, not who is flagged.")
    return Answer("success", _("You can activate this recalibration: nobody changes band."), advice)


def place(facility: Facility, setting: str, meter: str) -> str:
    if setting == "meter":
        return _("%(meter)s at %(facility)s") % {"meter": meter or _("Unnamed meters"), "facility": facility}
    return _("%(facility)s, on outreach") % {"facility": facility} if setting == "outreach" else str(facility)


def measure_name(measure: str) -> str:
    return _("Risk score") if measure == "risk" else inputs.label(measure)


def level(kind: str, measure: str, value: float, facility: Facility) -> str:
    if kind in ("share", "blank") or measure == "risk":
        return percent(value)
    if measure not in MEASURES:
        return f"{value:.2f}"
    own = MEASURES[measure]
    return own.show(own.from_base(value, facility.units.get(measure, own.units[0].code)))


def of_alert(alert: DriftAlert) -> Answer:
    shown: dict[str, Any] = {
        "place": place(alert.facility, alert.setting, alert.meter),
        "measure": measure_name(alert.measure),
        "count": alert.count,
        "way": _("higher") if alert.is_up else _("lower"),
        **{when: level(alert.kind, alert.measure, getattr(alert, when), alert.facility) for when in ("before", "now")},
    }
    if alert.setting == "meter":
        return _of_meter(alert, shown | {"gap": percent(abs(alert.now / alert.before - 1))})
    if alert.kind == "blank":
        finding = _("%(measure)s is often left blank at %(place)s.")
        figures = _("It is missing from %(now)s of the last %(count)d screenings, against %(before)s before.")
        cause = (
            _("Likely cause: no strips or no working meter.")
            if alert.measure == "glucose"
            else _("Likely cause: broken equipment, or new staff who skip it.")
        )
    elif alert.kind == "share":
        finding = _("The answers to “%(measure)s” have changed at %(place)s.")
        figures = (
            _("It is “male” in %(now)s of the last %(count)d, against %(before)s before.")
            if alert.measure == "sex"
            else _("It is “yes” in %(now)s of the last %(count)d, against %(before)s before.")
        )
        cause = _("Likely cause: different people are coming, or the question is asked differently.")
    else:
        finding = _("%(measure)s is %(way)s than usual at %(place)s.")
        figures = _("The last %(count)d are typically %(now)s, against %(before)s before.")
        cause = _cause_of_level(alert.measure)
        if alert.measure in ("glucose", "risk") and not alert.is_up:
            cause += " " + _("If that is a fault, people with diabetes may be missed.")
    return Answer("warning", finding % shown, f"{figures % shown} {cause}")


def _of_meter(alert: DriftAlert, shown: Mapping[str, Any]) -> Answer:
    if alert.kind == "laboratory":
        finding = _("%(place)s reads glucose about %(gap)s %(way)s than the laboratory.")
        figures = _("For the same %(count)d people, it typically gave %(now)s and the laboratory %(before)s.")
    else:
        finding = _("%(place)s reads glucose about %(gap)s %(way)s than usual.")
        figures = _("Its last %(count)d readings are typically %(now)s, against %(before)s before.")
    cause = _("Likely cause: the meter, or a new or spoiled batch of strips. Test it with control solution.")
    missed = "" if alert.is_up else " " + _("While it reads low, people with diabetes may be missed.")
    return Answer("warning", finding % shown, f"{figures % shown} {cause}{missed}")


def _cause_of_level(measure: str) -> str:
    if measure in ("glucose", "cholesterol"):
        return _("Likely cause: a new batch of strips, or a fault in a meter. Test with control solution.")
    if measure in ("systolic", "diastolic", "pulse"):
        return _("Likely cause: the pressure monitor, its cuff, or how it is used.")
    if measure in ("bmi", "weight", "height", "waist", "waist_to_height"):
        return _("Likely cause: the scales, the height board or the tape, or a wrong unit.")
    return _("Likely cause: different people are coming. Watch the audit, and retrain if it says so.")
