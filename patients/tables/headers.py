"""A column's header -> what the column holds, so far as the header alone can tell."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from anyascii import anyascii
from rapidfuzz.distance import OSA

from patients.clinical.catalogue import MEASURES, MG_DL
from patients.clinical.parsing import find_unit
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from patients.tables import spellings

PRESSURE, AGE_AND_SEX, UNIT = "blood_pressure", "age_and_sex", "unit"
BIRTH_DATE, VISIT_DATE, VISIT_TIME, DIED_ON = "birth_date", "visit_date", "visit_time", "died_on"
TEST_NAME, TEST_VALUE, TEST_UNIT = "named_test", "named_test_outcome", "named_test_measured_in"
NOTE, SYMPTOMS = "note", "symptoms"

# What a column can hold besides one catalogue measure.
FIELDS = {
    "name": gettext_noop("Name"),
    "given_name": gettext_noop("Given name"),
    "middle_name": gettext_noop("Middle name"),
    "family_name": gettext_noop("Family name"),
    "phone": gettext_noop("Phone"),
    BIRTH_DATE: gettext_noop("Birth date"),
    VISIT_DATE: gettext_noop("Visit date"),
    VISIT_TIME: gettext_noop("Visit time"),
    "village": gettext_noop("Village"),
    "folder_number": gettext_noop("Folder number"),
    "clinic_number": gettext_noop("Clinic number"),
    "site": gettext_noop("Outreach site"),
    "second_contact": gettext_noop("Second contact"),
    "consent_to_call": gettext_noop("Agrees to be called"),
    DIED_ON: gettext_noop("Date of death"),
    "meter": gettext_noop("Meter"),
    NOTE: gettext_noop("Note"),
    SYMPTOMS: gettext_noop("Symptoms in words, also kept as the note"),
    # A laboratory's list, with one test to a row.
    TEST_NAME: gettext_noop("Name of the row's test"),
    TEST_VALUE: gettext_noop("Result of the row's test"),
    TEST_UNIT: gettext_noop("Unit of the row's test"),
    PRESSURE: gettext_noop("Blood pressure, as 140/90"),
    AGE_AND_SEX: gettext_noop("Age and sex, as 45/F"),
    UNIT: gettext_noop("Unit of another column"),
}
# Answers to what a header leaves open: each is a key, and how to read it.
M_IS_FEMALE, M_IS_MALE, DATE_ONCE = "m_is_female", "m_is_male", "date_once_a_day"
READINGS = {
    M_IS_FEMALE: ("sex", gettext_noop("Sex, where M is female")),
    M_IS_MALE: ("sex", gettext_noop("Sex, where M is male")),
    DATE_ONCE: (VISIT_DATE, gettext_noop("Visit date, written on each day's first row")),
}
_ANSWER_HINT = re.compile(
    r"\b(yes ?/ ?no|y ?/ ?n|yn|m ?/ ?f|f ?/ ?m|h ?/ ?m|m ?/ ?h|male ?/ ?female|0 ?/ ?1|1 ?/ ?0)\b"
)
_DATE_HINT = re.compile(r"\b(dd?|mm?|yy|yyyy)[/._ -](dd?|mm?m?)[/._ -](dd?|yy|yyyy)\b")
_CODE_HINT = re.compile(r"\b(\d) ?= ?([a-z]+)")
_EITHER_UNIT = re.compile(r"(mg/dl|mmol/l|kg|lbs?|cm)( or | ?[/,] ?)(mg/dl|mmol/l|kg|lbs?|inches|in)\b")
_PREFIX = re.compile(r"^\s*(q?\d{1,2}[.)] |(vitals?|vital.signs|demographics|labs?|measurements)[/._:-])")
_ANY_UNIT = re.compile(r"[mu]?(g|mol)/?(d?l|ml)|ft|feet|ft/in|st|stones?|g|months?|kpa|cmhg|hh:mm")
# Units that are an exact multiple of a catalogue unit: key -> spelling -> (unit, multiplier).
SCALED_UNITS = {key: {"g/l": (MG_DL, 100)} for key in ("glucose", "cholesterol", "hdl", "ldl", "triglycerides")}


@dataclass(frozen=True)
class Meaning:
    key: str | None = None
    unit: str | None = None  # as written; the catalogue may not know it
    implied: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    codes: Mapping[str, str] = field(default_factory=dict)  # from “Sex (1=M, 2=F)”
    unit_of: str | None = None  # for “Glucose unit”


def label(key: str) -> str:
    return MEASURES[key].name if key in MEASURES else _(FIELDS[key])


def known_unit(key: str, spelling: str) -> tuple[str, int] | None:
    """The catalogue's code for a unit, and what the column's numbers must be multiplied by to be in it."""
    if unit := find_unit(MEASURES["systolic" if key == PRESSURE else key], spelling):
        return unit.code, 1
    return SCALED_UNITS.get(key, {}).get(re.sub(r"[\s_]+", "/", spelling.strip().casefold()))


def unit_choices(key: str) -> list[str]:
    return [unit.code for unit in MEASURES[key].units] + (["g/L"] if key in SCALED_UNITS else [])


def unit_in(header: str, key: str | None) -> str | None:
    """A unit of this measure in a header that is otherwise unknown."""
    if key not in MEASURES:
        return None
    units = [unit for _name, unit in _names_and_units(_words(_plain(header))) if unit and known_unit(key, unit)]
    return max((unit for unit in units if unit != "in"), key=len, default=None)


def is_unit(text: str) -> bool:
    plain = text.strip(" ()[]").casefold()
    if plain in ("", "y", "a", "h", '"'):  # more likely an answer or a ditto mark
        return False
    hinted = _ANSWER_HINT.fullmatch(plain) or _DATE_HINT.fullmatch(plain) or _ANY_UNIT.fullmatch(plain.replace(" ", ""))
    return bool(hinted) or any(find_unit(measure, plain) for measure in MEASURES.values() if measure.units)


@lru_cache(maxsize=4096)
def recognise(header: str) -> Meaning:
    if len(header) > 120:
        return Meaning()
    plain = _plain(header)
    hint = _DATE_HINT.search(plain)
    order = "".join(part[0] for part in hint.groups()) if hint else None
    codes = dict(_CODE_HINT.findall(plain))
    for said in (_DATE_HINT, _CODE_HINT, _ANSWER_HINT, _EITHER_UNIT, _PREFIX):
        plain = said.sub(" ", plain)
    words = _words(plain)
    if len(words) > 1 and words[-1] in ("unit", "units", "uom") and (found := _look_up(words[:-1])):
        return Meaning(UNIT, unit_of=found[0])
    if ticked := re.fullmatch(r"(?:sex|gender) (m|male|f|female)", " ".join(words)):  # a column for each, to tick
        return Meaning("sex", codes=dict.fromkeys((*spellings.TICKS, ticked[1][0]), ticked[1]))
    for name, unit in _names_and_units(words):
        if found := _look_up(name):
            key, implied = found
            if key == "glucose_timing" and unit:  # “FBS/RBS (mg/dL)” holds the result
                key, implied = "glucose", {"glucose_timing": "fasting"} if name in spellings.FASTING_WORDS else {}
            has_units = key == PRESSURE or (key in MEASURES and MEASURES[key].units)
            if not unit or (has_units and (known_unit(key, unit) or is_unit(unit))):
                return Meaning(key, unit or None, implied, order if order in ("dmy", "mdy", "ymd") else None, codes)
    return Meaning()


def resembles_glucose(header: str) -> bool:
    words = _words(_plain(header))
    return any(
        word in spellings.GLUCOSE_WORDS
        or any(stem in word for stem in spellings.GLUCOSE_STEMS)
        or OSA.distance(word, "glucose") <= 2
        for word in [*words, "".join(words)]
    )


def _plain(header: str) -> str:
    return anyascii(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})(?=[A-Z])", " ", header)).casefold()


def _words(plain: str) -> list[str]:
    return re.findall(r"[a-z0-9]+|%", plain.replace("#", " no "))


def _names_and_units(words: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each way to cut a header into a name and a unit. “Height in” is tried as inches before “in” is a filler."""
    for length in (3, 2, 1):
        for end in range(len(words), length, -1):
            yield words[: end - length] + words[end:], "/".join(words[end - length : end])
    yield words, ""


def _look_up(words: list[str]) -> tuple[str, Mapping[str, str]] | None:
    meant = [word for word in words if word not in spellings.FILLERS]
    unnumbered = re.sub(r"(?<=[a-z]) ?[1-4]$", "", " ".join(meant)).split()  # “BP 2” is a second reading
    for form in (words, meant, unnumbered):
        if found := _SPELLINGS.get("".join(form)) or _SPELLINGS.get(" ".join(sorted(form))):
            return found
    return None


def _spellings() -> Iterator[tuple[str, tuple[str, Mapping[str, str]]]]:
    """Each spelling twice: run together, and with its words in any order."""
    named = [(key, (key, *spellings.OF_FIELDS.get(key, ()))) for key in FIELDS]
    named += [(key, (key, measure.label, *measure.headers)) for key, measure in MEASURES.items()]
    for key, headers in named:
        for spelling in headers:
            implied = MEASURES[key].implied_by_header.get(spelling, {}) if key in MEASURES else {}
            words = _words(spelling.casefold())
            yield "".join(words), (key, implied)
            yield " ".join(sorted(words)), (key, implied)


_SPELLINGS = dict(_spellings())
_SPELLINGS |= {
    spelling.replace(" ", ""): _SPELLINGS[meant.replace("_", "")]
    for meant, headers in spellings.ALSO_WRITTEN.items()
    for spelling in headers
}
