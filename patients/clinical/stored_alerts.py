"""The stored form of an alert, and the fingerprint by which a recorded action refers to it."""

import hashlib
from collections.abc import Mapping
from typing import Any

from patients.clinical.danger import Alert

FORMAT_VERSION = 2
# Stored data, never shown. Format 1 kept `prefix + value` as the finding, and every fingerprint is a hash of that
# text. Each code maps to its prefix and to the instruction that format 1 implies.
_FORMAT_1 = {
    "glucose_urgent": ("Very low glucose: ", "give_sugar"),
    "glucose_low": ("Low glucose: ", "give_sugar"),
    "glucose_high": ("Very high glucose: ", "refer"),
    "test_ketones": ("Glucose ", "test_ketones"),
    "pressure": ("Very high blood pressure: ", "refer"),
    "pressure_recheck": ("Raised blood pressure: ", "repeat_pressure"),
    "ketones": ("Urine ketones ", "refer"),
    "ketoacidosis_signs": ("Suspected ketoacidosis or type 1", "refer"),
    "foot_ulcer": ("Infected foot ulcer", "refer"),
    "chest_pain": ("Chest pain", "refer"),
    "stroke_signs": ("Signs of stroke now", "refer"),
    "vision_loss": ("Recent loss of vision", "refer"),
    "pressure_symptoms": ("Severe headache, breathless or confused", "tell_doctor"),
}


def serialize_alert(alert: Alert) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "code": alert.code,
        "value": alert.value,
        "instruction": alert.instruction,
        "danger": alert.danger,
    }


def deserialize_alert(data: Mapping[str, Any]) -> Alert:
    """Read format 2, or format 1, which has no `format` key."""
    if "format" in data:
        return Alert(data["code"], data["value"], data["instruction"], data["danger"])
    prefix, instruction = _FORMAT_1[data["code"]]
    if data["code"] == "pressure_recheck" and data["danger"]:
        instruction = "pre_eclampsia"
    return Alert(data["code"], data["finding"].removeprefix(prefix), instruction, data["danger"])


def compute_alert_fingerprint(alert: Alert) -> str:
    """Hash `alert.code` and `alert.value`, independently of the language and wording of the pages."""
    prefix = _FORMAT_1[alert.code][0] if alert.code in _FORMAT_1 else f"{alert.code}:"
    return hashlib.sha256(f"{prefix}{alert.value}".encode()).hexdigest()[:16]
