"""Sentences for a plan's evidence, which clinicians and patients both read."""

from collections.abc import Iterable
from datetime import date

from patients.clinical.catalogue import MEASURES
from patients.clinical.danger import describe_alert
from patients.clinical.diagnosis import DIAGNOSIS_NAMES, TEST_NAMES, append_caveats
from patients.clinical.flags import describe_flag
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.care.plan.actions import Evidence

_TEXTS = {
    "pressure": gettext_noop("Blood pressure %(value)s"),
    "model_flag": gettext_noop("Flagged by the risk model"),
    "doctor_flag": gettext_noop("Flagged by the doctor"),
    "no_glucose": gettext_noop("no glucose yet"),
    "test_booked": gettext_noop("a test is booked"),
    "test_declined": gettext_noop("test declined"),
    "test_cancelled": gettext_noop("test cancelled"),
    "referred": gettext_noop("referred to hospital"),
    "refused": gettext_noop("refused urgent care"),
    "unsafe_fasting": gettext_noop("the last glucose was low, so ask the doctor before any fasting"),
    "call_declined": gettext_noop("declined to come"),
    "call_moved": gettext_noop("moved away"),
    "random_check": gettext_noop("random check: offer it"),
    "unusable_sample": gettext_noop("the last sample could not be used"),
    "postnatal_test": gettext_noop("75 g tolerance test, 4 to 12 weeks after the birth"),
}


def format_date(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def describe_evidence(evidence: Evidence) -> str:
    code, values = evidence.code, evidence.values
    if code in _TEXTS:
        return _(_TEXTS[code]) % values
    if code == "alert":
        return describe_alert(str(values["code"]), str(values["value"]))
    if code == "test":
        return _(TEST_NAMES[str(values["test"])])
    if code == "diagnosis":
        return _(DIAGNOSIS_NAMES[str(values["kind"])])
    return _append_caveats(describe_flag(code, values), evidence)


def format_measurement(evidence: Evidence) -> str:
    """Return the value of a `Measurement`, with its timing or caveats."""
    code, values = evidence.code, evidence.values
    value = str(values["value"]) if code == "pressure" else MEASURES[code].show(values[code])
    if timing := values.get("glucose_timing"):
        value += f" {MEASURES['glucose_timing'].show(timing).lower()}"
    return _append_caveats(value, evidence)


def _append_caveats(text: str, evidence: Evidence) -> str:
    return append_caveats(text, str(evidence.values.get("caveats", "")).split())


def join_evidence(evidence: Iterable[Evidence]) -> str:
    return "; ".join(dict.fromkeys(map(describe_evidence, evidence)))
