"""The columns of an export, which an import knows on sight. They are in English whatever the language of the pages."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.clinical.parsing import Refused
from patients.tables.layout import IGNORE

ENTRY, KEY, DETAILS = "Entry", "DiaScreen key", "Details"
PATIENT, VISIT, RESULT = "patient", "visit", "result"
NUMBER, SEX, BORN, ESTIMATED = "Clinic number", "Sex", "Birth date", "Birth date estimated"
CONSENT, DIED = "Agrees to be called", "Date of death"
IDENTITY = {
    "name": "Name",
    "phone": "Phone",
    "village": "Village",
    "second_contact": "Second contact",
    "folder_number": "Folder number",
}
DATE, TIME, SITE, METER, NOTE, ENTERED_BY = "Date", "Time", "Outreach site", "Meter", "Note", "Entered by"
TEST, SAMPLE, CAVEATS, DECISION = "Confirmatory test", "Sample", "HbA1c caveats", "Decision"
# Where each part of a confirmatory test stands.
PARTS = {"fasting": "Fasting glucose", "ogtt_1h": "1-hour glucose", "ogtt_2h": "2-hour glucose", "hba1c": "HbA1c"}
VISIT_MEASURES = {key: measure for key, measure in MEASURES.items() if key not in ("age", "sex")}


def unit_header(header: str) -> str:
    return f"{header} unit"


def answer(value: bool | str | None) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else value or ""


def headers(entries: Collection[str]) -> list[str]:
    """`entries` holds VISIT, RESULT and DECISION, for those that the export has besides patients."""
    found = [ENTRY, NUMBER, IDENTITY["name"], SEX, BORN, ESTIMATED, *IDENTITY.values(), CONSENT, DIED]
    if entries:
        found += [DATE, TIME]
    if VISIT in entries:
        found += [SITE, *_measure_headers(VISIT_MEASURES)]
    if RESULT in entries:
        found += [TEST, SAMPLE, *(name for part in PARTS.values() for name in (part, unit_header(part)))]
        found += [*_measure_headers(("glucose_device", "pregnant")), CAVEATS]
    if DECISION in entries:
        found.append(DECISION)
    if entries:
        found += [METER, NOTE, ENTERED_BY, DETAILS]
    return [*dict.fromkeys(found), KEY]


def is_export(names: Collection[str]) -> bool:
    return {ENTRY, KEY} <= set(names)


def column_keys(names: Iterable[str]) -> dict[str, str]:
    """How the one reader takes each column, so that it guesses nothing."""
    keys = {header: key for key, header in IDENTITY.items()}
    keys |= {NUMBER: "clinic_number", SEX: "sex", BORN: "birth_date", CONSENT: "consent_to_call", DIED: "died_on"}
    keys |= {DATE: "visit_date", TIME: "visit_time", SITE: "site", METER: "meter", NOTE: "note"}
    keys |= {PARTS["fasting"]: "fbs", PARTS["ogtt_1h"]: "1hpg", PARTS["ogtt_2h"]: "2hpg"}
    keys |= {measure.label: key for key, measure in VISIT_MEASURES.items()}
    keys |= {unit_header(header): "unit" for header in keys}
    own = headers((VISIT, RESULT, DECISION))
    return {name: keys.get(name, IGNORE) for name in names if name in own}


def pack(details: dict[str, Any]) -> str:
    """What only DiaScreen needs of a row, with a check against accidental edits."""
    text = json.dumps(details, default=str, separators=(",", ":"), ensure_ascii=False)
    return f"{text}#{_check(text)}"


def unpack(cell: str) -> dict[str, Any]:
    if not cell.strip():
        return {}
    text, _mark, check = cell.strip().rpartition("#")
    if check != _check(text):
        raise Refused(_("The cell under “%(column)s” has been changed since the export.") % {"column": DETAILS})
    return dict(json.loads(text))


def _check(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _measure_headers(keys: Iterable[str]) -> Iterator[str]:
    for key in keys:
        yield MEASURES[key].label
        if len(MEASURES[key].units) > 1:
            yield unit_header(MEASURES[key].label)
