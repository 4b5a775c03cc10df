"""Code systems, and what their codes mean here. A measure's own LOINC and UCUM codes are in the catalogue."""

from typing import Any, NamedTuple

from patients.clinical.catalogue import GLUCOSE, MEASURES, MMOL_L
from patients.models import Diagnosis

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
UCUM = "http://unitsofmeasure.org"
ICD_10 = "http://hl7.org/fhir/sid/icd-10"  # national editions add a suffix
HL7 = "http://terminology.hl7.org/CodeSystem/"
MEASURE = "urn:diascreen:measure"  # the catalogue's keys, for what LOINC has no code for
CHOICE = "urn:diascreen:choice"
ALERT = "urn:diascreen:alert"
CLINIC_NUMBER = "urn:diascreen:clinic-number"

PRESSURE = "pressure"  # the panel, which is no measure
QUALIFIERS = ("glucose_timing", "glucose_device")


class Meaning(NamedTuple):
    key: str
    timing: str = ""
    device: str = ""


# By mass, then by amount of substance.
_GLUCOSE_CODES = {
    Meaning("glucose"): ("2339-0", "15074-8"),
    Meaning("glucose", "", "laboratory"): ("2345-7", "14749-6"),
    Meaning("glucose", "", "meter"): ("41653-7", "14743-9"),
    Meaning("glucose", "fasting", "laboratory"): ("1558-6", "14771-0"),
    Meaning("glucose", "fasting", "meter"): ("41604-0", "14770-2"),
    Meaning("glucose", "ogtt_1h", "laboratory"): ("1507-3", "51597-3"),
    Meaning("glucose", "ogtt_2h", "laboratory"): ("1518-0", "14995-5"),
}
# Read, but never written. Where the specimen or the load is not the usual one, the rules must still see the value.
_OTHER_GLUCOSE_CODES = {
    Meaning("glucose"): ("32016-8", "51596-5", "41652-9", "39480-9", "41651-1", "39481-7", "74774-1", "77135-2"),
    Meaning("glucose", "", "meter"): ("2340-8", "2341-6", "72516-8"),
    Meaning("glucose", "fasting"): ("1556-0", "1557-8", "76629-5", "77145-1"),
    Meaning("glucose", "fasting", "laboratory"): ("35184-1",),
    Meaning("glucose", "random", "laboratory"): ("1521-4",),
    Meaning("glucose", "ogtt_1h", "laboratory"): ("20438-8",),
    Meaning("glucose", "ogtt_2h", "laboratory"): ("20436-2",),
}
_MORE_CODES = {
    PRESSURE: ("85354-9", "55284-4"),
    "pregnant": ("82810-3",),
    "weight": ("3141-9",),
    "hba1c": ("17856-6", "4549-2", "17855-8"),
    "ketones": ("2514-8", "57734-6", "33903-6", "5797-6"),
}

BY_LOINC = {
    **{code: Meaning(key) for key, measure in MEASURES.items() for code in measure.loinc},
    **{code: Meaning(key) for key, measure in MEASURES.items() for unit in measure.units for code in unit.loinc},
    **{code: Meaning(key) for key, more in _MORE_CODES.items() for code in more},
    **{code: meaning for meaning, pair in _GLUCOSE_CODES.items() for code in pair},
    **{code: meaning for meaning, more in _OTHER_GLUCOSE_CODES.items() for code in more},
}
BY_KEY = {key: Meaning(key) for key in (*MEASURES, PRESSURE) if key not in ("age", "sex")}

# Findings, which are sent as an Observation's value or as its code.
KETONE_FINDINGS = {
    "167287002": "negative",
    "167288007": "trace",
    "167289004": "1+",
    "167290008": "2+",
    "167291007": "3+",
    "167292000": "4+",
}
# SNOMED CT's qualifiers and LOINC's answers, for any test strip.
_GRADES = {
    "negative": ("260385009", "260415000", "2667000", "LA6577-6"),
    "trace": ("260405006", "LA11832-5"),
    "1+": ("260347006", "255507004", "LA11841-6"),
    "2+": ("260348001", "255508009", "6736007", "LA11842-4"),
    "3+": ("260349009", "255509001", "LA11843-2"),
    "4+": ("260350009", "LA11844-0"),
}
KETONE_GRADES = KETONE_FINDINGS | {code: grade for grade, listed in _GRADES.items() for code in listed}
KETONES_FROM_MG_DL = {"negative": 0, "trace": 5, "1+": 15, "2+": 40, "3+": 80, "4+": 160}  # as printed on the strips

# Read, but never written.
_SNOMED_CODES = {
    Meaning("glucose"): ("33747003", "434912009", "434911002"),
    Meaning("glucose", "", "meter"): ("166900001",),
    Meaning("glucose", "fasting"): ("271062006",),
    Meaning("glucose", "random"): ("271061004",),
    Meaning("hba1c"): ("43396009",),
    Meaning("ketones"): tuple(KETONE_FINDINGS),
    Meaning(PRESSURE): ("75367002",),
    Meaning("systolic"): ("271649006",),
    Meaning("diastolic"): ("271650006",),
    Meaning("height"): ("50373000",),
    Meaning("weight"): ("27113001",),
    Meaning("bmi"): ("60621009",),
    Meaning("waist"): ("276361009",),
}
BY_SYSTEM = {
    LOINC: BY_LOINC,
    MEASURE: BY_KEY,
    SNOMED: {code: meaning for meaning, listed in _SNOMED_CODES.items() for code in listed},
}

# SNOMED CT answers. The first for yes and the first for no are the ones that are written.
ANSWERS = {
    "pregnant": {"77386006": True, "60001007": False},
    "smoker": {
        **dict.fromkeys(("77176002", "449868002", "428041000124106", "428071000124103", "428061000124105"), True),
        **dict.fromkeys(("8392000", "266919005", "8517006"), False),
    },
}


class Illness(NamedTuple):
    answer: str  # the question on a visit to which it says yes
    snomed: tuple[str, ...]
    icd_10: tuple[str, ...]  # beginnings, without the dot


_Kind = Diagnosis.Kind
ILLNESSES: dict[str, Illness] = {
    _Kind.TYPE_1: Illness("known_diabetes", ("46635009",), ("E10",)),
    _Kind.TYPE_2: Illness("known_diabetes", ("44054006", "313436004", "368581000119106", "422034002"), ("E11",)),
    _Kind.OTHER: Illness("known_diabetes", ("73211009", "127013003"), ("E08", "E09", "E12", "E13", "E14")),
    _Kind.GESTATIONAL: Illness("past_gestational_diabetes", ("11687002",), ("O244",)),
    _Kind.PREDIABETES: Illness("past_high_glucose", ("714628002", "15777000"), ("R730",)),
    "hypertension": Illness("hypertension", ("38341003", "59621000"), ("I10",)),
    "stroke": Illness("stroke", ("230690007",), ("I61", "I63", "I64")),
    "heart_disease": Illness("cardiovascular_disease", ("56265001", "53741008", "22298006"), ("I21", "I25")),
    "pregnancy": Illness("pregnant", ("77386006", "72892002"), ("Z33", "Z34")),
}


def loinc_for(meaning: Meaning, unit: str) -> str | None:
    if meaning.key == GLUCOSE.key:
        # What the code cannot say is left to the components.
        nearest = (meaning, meaning._replace(timing=""))
        return next(_GLUCOSE_CODES[near] for near in nearest if near in _GLUCOSE_CODES)[unit == MMOL_L]
    measure = MEASURES.get(meaning.key)
    own = (*measure.loinc, *(code for u in measure.units if u.code == unit for code in u.loinc)) if measure else ()
    return next(iter(own or _MORE_CODES.get(meaning.key, ())), None)


def synonyms(loinc: str) -> list[str]:
    """A value is not always written with the code that it came with."""
    return [code for code, meaning in BY_LOINC.items() if meaning == BY_LOINC.get(loinc)] or [loinc]


def concept(system: str, code: str, text: str = "") -> dict[str, Any]:
    return {"coding": [{"system": system, "code": code}]} | ({"text": text} if text else {})
