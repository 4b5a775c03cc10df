"""What a patient's results support, and what is still needed. A doctor decides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from patients.clinical import criteria as cutoffs
from patients.clinical.catalogue import HBA1C
from patients.clinical.criteria import Criteria, Range
from patients.clinical.flags import describe_glucose
from patients.clinical.measure import Quantity, Value
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop

HBA1C_CAVEATS = {
    "sickle_cell": gettext_noop("Sickle-cell disease or trait"),
    "g6pd": gettext_noop("G6PD deficiency"),
    "hiv": gettext_noop("HIV"),
    "pregnancy": gettext_noop("Pregnancy"),
    "dialysis": gettext_noop("Dialysis"),
    "blood_loss": gettext_noop("Recent bleeding or transfusion"),
    "anaemia": gettext_noop("Anaemia"),
}
TEST_NAMES = {
    "fasting": gettext_noop("Fasting glucose"),
    "hba1c": gettext_noop("HbA1c"),
    "ogtt": gettext_noop("75 g tolerance test"),
}
DIAGNOSIS_NAMES = {
    "type_2": gettext_noop("Type 2 diabetes"),
    "type_1": gettext_noop("Type 1 diabetes"),
    "gestational": gettext_noop("Gestational diabetes"),
    "other": gettext_noop("Diabetes of other or unknown type"),
    "prediabetes": gettext_noop("Prediabetes"),
    "no_diabetes": gettext_noop("No diabetes"),
}
SYMPTOMS_LAST = timedelta(days=14)  # for which classic symptoms count beside a later glucose
_STILL_RELEVANT = timedelta(days=365)


def append_caveats(text: str, caveats: Iterable[str]) -> str:
    """Return `text`, which quotes an HbA1c, with the names of its `caveats` if there are any."""
    names = ", ".join(_(HBA1C_CAVEATS[key]) for key in caveats)
    return _("%(text)s (unreliable: %(caveats)s)") % {"text": text, "caveats": names} if names else text


@dataclass(frozen=True)
class Evidence:
    """One glucose or HbA1c value."""

    test: str  # "hba1c", or a glucose timing; "" where the timing is unknown
    result: Quantity
    date: date
    laboratory: bool
    confirmatory: bool = True  # False for a screening reading, which can count towards diabetes but clears nobody
    pregnant: bool = False
    symptoms: bool = False  # classic symptoms or a crisis
    caveats: tuple[str, ...] = ()  # keys of HBA1C_CAVEATS

    @property
    def all_caveats(self) -> tuple[str, ...]:
        """What makes this value unreliable. Empty for a glucose."""
        if self.test != "hba1c":
            return ()
        return tuple(dict.fromkeys((*self.caveats, "pregnancy"))) if self.pregnant else self.caveats

    @property
    def observations(self) -> dict[str, Value]:
        """The value as the flag rules read it."""
        if self.test == "hba1c":
            return {"hba1c": self.result, "pregnant": self.pregnant}
        return {"glucose": self.result, "glucose_timing": self.test, "pregnant": self.pregnant}

    def range(self, criteria: Criteria) -> Range | None:
        if self.test == "hba1c":
            return cutoffs.classify_hba1c(self.result, criteria)
        return cutoffs.classify_glucose(
            self.result, self.test, criteria, pregnant=self.pregnant, capillary=not self.laboratory
        )

    @property
    def is_very_high_at_any_time(self) -> bool:
        return self.test in ("", "random") and cutoffs.ANY_TIME_DIABETES.reached_by(self.result)

    def __str__(self) -> str:
        if self.test == "hba1c":
            return append_caveats(f"{HBA1C.name} {HBA1C.show(self.result)}", self.all_caveats)
        return describe_glucose(self.result, self.test)


class Verdict(StrEnum):
    DIABETES = "diabetes"
    GESTATIONAL = "gestational"
    PREDIABETES = "prediabetes"
    NO_DIABETES = "no_diabetes"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Support:
    verdict: Verdict
    statement: str
    needed: str = ""


def support(
    evidence: Sequence[Evidence], criteria: Criteria, *, meter_may_diagnose: bool, clears_from: date = date.min
) -> Support:
    """`evidence` is oldest first. A test from before `clears_from` is too old to rule diabetes out."""
    # Pregnancy has its own cut-offs, so earlier values do not clear it, nor do its values count afterwards.
    last_year = [item for item in evidence if evidence[-1].date - item.date <= _STILL_RELEVANT]
    recent = [item for item in last_year if item.pregnant == evidence[-1].pregnant]
    usable = [item for item in recent if may_diagnose(item, meter_may_diagnose)]
    # Diabetes that was shown before a pregnancy was recorded does not become gestational.
    outside = [item for item in last_year if not item.pregnant and may_diagnose(item, meter_may_diagnose)]
    in_pregnancy = bool(recent) and recent[-1].pregnant
    if found := _diabetes(outside, criteria) or (_diabetes_in_pregnancy(usable, criteria) if in_pregnancy else None):
        return _add_unconfirmed_value(found, recent, criteria) if found.verdict == Verdict.GESTATIONAL else found
    tests = [item for item in usable if item.confirmatory and item.range(criteria)]
    glucose_test = (
        _("A fasting glucose or a 75 g tolerance test.")
        if meter_may_diagnose
        else _("A fasting glucose or a 75 g tolerance test, measured in a laboratory.")
    )
    return (
        _one_high_result(usable, tests, criteria)
        or _unanswered(evidence, tests, criteria, glucose_test)
        or _not_diabetes([item for item in tests if item.date >= clears_from], criteria)
        or Support(
            Verdict.UNDECIDED, _why_undecided([item for item in recent if item.date >= clears_from]), glucose_test
        )
    )


def may_diagnose(item: Evidence, meter_may_diagnose: bool) -> bool:
    if item.test == "hba1c":
        return item.laboratory and not item.all_caveats
    return item.laboratory or meter_may_diagnose


def _diabetes_in_pregnancy(usable: Sequence[Evidence], criteria: Criteria) -> Support | None:
    """Return the most severe verdict that any value of the pregnancy supports."""
    if overt := next((item for item in usable if item.range(criteria) == Range.DIABETES), None):
        return Support(Verdict.DIABETES, _("%(result)s supports overt diabetes in pregnancy.") % {"result": overt})
    if symptomatic := _with_symptoms(usable):
        return symptomatic
    if not (raised := next((item for item in usable if item.range(criteria) == Range.GESTATIONAL), None)):
        return None
    statement = _("%(result)s supports gestational diabetes.") % {"result": raised}
    if criteria == Criteria.ADA:
        statement += " " + _(
            "ADA sets these cut-offs for 24 to 28 weeks. Using them earlier, as WHO does, is DiaScreen's own rule."
        )
    return Support(Verdict.GESTATIONAL, statement)


def _add_unconfirmed_value(gestational: Support, recent: Sequence[Evidence], criteria: Criteria) -> Support:
    """Return `gestational` with a warning if a value that cannot diagnose was in the range of overt diabetes."""
    for item in reversed(recent):
        if item.range(criteria) == Range.DIABETES or item.is_very_high_at_any_time:
            warning = _("%(result)s cannot diagnose by itself, but overt diabetes is not ruled out.") % {"result": item}
            needed = _("A 75 g tolerance test, measured in a laboratory.")
            is_answered = any(
                other.test == "ogtt_2h" and other.laboratory and other.date >= item.date for other in recent
            )
            return (
                gestational
                if is_answered
                else Support(gestational.verdict, f"{gestational.statement} {warning}", needed)
            )
    return gestational


def _with_symptoms(usable: Sequence[Evidence]) -> Support | None:
    for item in usable:
        if item.symptoms and item.test != "hba1c" and cutoffs.ANY_TIME_DIABETES.reached_by(item.result):
            return Support(
                Verdict.DIABETES, _("%(result)s with classic symptoms supports diabetes.") % {"result": item}
            )
    return None


def _diabetes(usable: Sequence[Evidence], criteria: Criteria) -> Support | None:
    high = [item for item in usable if item.range(criteria) == Range.DIABETES]
    for position, second in enumerate(high):
        for first in high[:position]:
            repeated = first.test == second.test and first.date != second.date
            if repeated or (criteria == Criteria.ADA and first.test != second.test):
                statement = _("Two results support diabetes: %(first)s and %(second)s.")
                return Support(Verdict.DIABETES, statement % {"first": first, "second": second})
    return _with_symptoms(usable)


def _one_high_result(usable: Sequence[Evidence], tests: Sequence[Evidence], criteria: Criteria) -> Support | None:
    if not (high := [item for item in usable if item.range(criteria) == Range.DIABETES]):
        return None
    shown = {"result": high[-1]}
    if any(item.test == high[-1].test and item.date > high[-1].date for item in tests):
        statement = _("%(result)s was in the diabetes range, but its repeat was not.") % shown
        return Support(Verdict.UNDECIDED, statement, _("Borderline: test again in 3 to 6 months."))
    needed = (
        _("The same test again on another day.")
        if criteria == Criteria.WHO or any(item.test != high[-1].test for item in tests)
        else _("The same test again on another day, or a different test.")
    )
    return Support(Verdict.UNDECIDED, _("One result is in the diabetes range: %(result)s.") % shown, needed)


def _unanswered(
    evidence: Sequence[Evidence], tests: Sequence[Evidence], criteria: Criteria, needed: str
) -> Support | None:
    """A high value, however old, is answered only by a later glucose test that may diagnose. HbA1c does not do."""
    for item in reversed(evidence):
        if item in tests and item.test != "hba1c":
            break
        if item.range(criteria) in (Range.DIABETES, Range.GESTATIONAL) or item.is_very_high_at_any_time:
            statement = _("%(result)s is high but cannot diagnose by itself, and no glucose test has ruled it out.")
            return Support(Verdict.UNDECIDED, statement % {"result": item}, needed)
    return None


def _not_diabetes(tests: Sequence[Evidence], criteria: Criteria) -> Support | None:
    if not tests:
        return None
    latest = {item.test: item for item in tests}
    if raised := [item for item in latest.values() if item.range(criteria) == Range.PREDIABETES]:
        return Support(Verdict.PREDIABETES, _("%(result)s supports prediabetes.") % {"result": raised[-1]})
    if tests[-1].pregnant and "ogtt_2h" not in latest:
        statement = _("A normal fasting glucose does not rule out gestational diabetes.")
        return Support(Verdict.UNDECIDED, statement, _("A 75 g tolerance test."))
    return Support(Verdict.NO_DIABETES, _("%(result)s does not show diabetes.") % {"result": tests[-1]})


def _why_undecided(evidence: Sequence[Evidence]) -> str:
    if any(item.test == "hba1c" and item.confirmatory for item in evidence):
        return _("This HbA1c is not reliable, so it does not clear the patient.")
    return _("There is no recent confirmatory result that can decide.")
