"""Compare the details typed beside a clinic number with the record that has that number."""

from datetime import date

from django.utils.translation import gettext as _

from patients.models import Patient
from patients.search import terms

_MAX_AGE_TOLERANCE_YEARS = 5
_YEARS_OF_AGE_PER_TOLERANCE_YEAR = 8


def list_mismatched_details(
    patient: Patient, *, name: str, sex: str, age: int | None, birth_date: date | None
) -> list[str]:
    """Return the labels of the typed details that disagree with `patient`. A blank detail agrees."""
    today = patient.facility.today()
    matches = {
        _("name"): not name or any(_is_same_name(name, record.name) for record in (patient, *patient.merged.all())),
        _("sex"): sex in ("", patient.sex),
        _("age"): age is None or _is_similar_age(age, patient.age_on(today)),
        _("date of birth"): birth_date in (None, patient.birth_date)
        or (
            patient.birth_date_estimated
            and _is_similar_age(Patient(birth_date=birth_date).age_on(today), patient.age_on(today))
        ),
    }
    return [label for label, is_match in matches.items() if not is_match]


def _is_same_name(typed: str, recorded: str) -> bool:
    """Allow omitted or added words, but no misspelling: Amina and Aminu Bello are two people."""
    typed_words, recorded_words = set(terms.words(typed)), set(terms.words(recorded))
    return typed_words <= terms.indexed_words(recorded) or (len(recorded_words) > 1 and recorded_words <= typed_words)


def _is_similar_age(typed: int, recorded: int) -> bool:
    """A stated age is often an estimate, so the tolerance grows with it, from one year for a child."""
    tolerance = min(_MAX_AGE_TOLERANCE_YEARS, max(1, recorded // _YEARS_OF_AGE_PER_TOLERANCE_YEAR))
    return abs(typed - recorded) <= tolerance
