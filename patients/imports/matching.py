"""Which of the clinic's patients a file's people are, or may be."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.crypto import keys
from patients.imports.identity import Likeness, Who, births_agree, names_agree
from patients.imports.people import Person
from patients.imports.rows import Row
from patients.imports.source_keys import serialize_source_row
from patients.models import Patient
from patients.search import index, terms

_LONGEST_PADDING = 10


@dataclass
class Match:
    same: list[Patient] = field(default_factory=list)
    possible: list[Patient] = field(default_factory=list)  # namesakes, of whom nothing more is known
    is_certain: bool = False  # by clinic number, or because one of these rows made the record
    problem: str = ""


def source_key(person: Person, row: Row, facility_id: int) -> str:
    """Finds the patient whom this row registered, however their details were corrected since."""
    text = serialize_source_row(person, row, facility_id)
    return "import:" + keys.sign(keys.Purpose.SEARCH, text.encode())[:16].hex()


def clinic_number(row: Row) -> str:
    """If it has the form of one of DiaScreen's. Any other is the clinic's own numbering, kept as a folder number."""
    digits = re.sub(r"[\s-]", "", row.text.get("clinic_number", ""))
    return digits if re.fullmatch(r"[1-9][0-9]{8}", digits) else ""


def find(by: User, people: Sequence[Person], last_patient: int) -> list[Match]:
    """Patients after `last_patient` came with this import, and their rows have already been compared."""
    own_keys = [{source_key(person, row, by.facility_id) for row in person.rows} for person in people]
    patients = Patient.objects.select_related("merged_into")
    made = {p.source_key: p for p in patients.filter(source_key__in=set().union(*own_keys))}
    numbers = {number for person in people for row in person.rows if (number := clinic_number(row))}
    numbered = {p.number: p for p in patients.visible_to(by).filter(number__in=numbers)} if numbers else {}
    matches = []
    for person, own in zip(people, own_keys, strict=True):
        found = sorted((made[key] for key in own if key in made), key=lambda patient: patient.pk)
        matches.append(Match(_surviving(found), is_certain=True) if found else _by_number(person, numbered))
    unsure = [(p, match) for p, match in zip(people, matches, strict=True) if not (match.same or match.problem)]
    if last_patient and unsure:
        _search(by, unsure, last_patient)
    return matches


def _surviving(patients: Iterable[Patient]) -> list[Patient]:
    return list(dict.fromkeys(patient.merged_into or patient for patient in patients))


def _by_number(person: Person, numbered: dict[str, Patient]) -> Match:
    for row in person.rows:
        if not (patient := numbered.get(clinic_number(row))):
            continue
        known = Who.of_patient(patient)
        if row.key == str(patient.uuid) or (names_agree(row.who.words, known.words) and row.who.sex in ("", known.sex)):
            return Match(_surviving([patient]), is_certain=True)
        if not row.key:  # another clinic may by chance have given out the same number
            return Match(problem=_("This clinic number belongs to a patient of another name or sex."))
    return Match()


def _search(by: User, unsure: Sequence[tuple[Person, Match]], last_patient: int) -> None:
    wanted = [{*map(keys.search_hash, _contact_terms(person)), *_name_terms(person)} for person, _match in unsure]
    holders = index.holders(set().union(*wanted), [by.facility_id])
    near = [
        {
            holder.pk
            for term in own & holders.keys()
            for holder in holders[term]
            if holder.pk <= last_patient and births_agree(who.born, who.estimated, holder.born, holder.is_estimate)
        }
        for own, (person, _match) in zip(wanted, unsure, strict=True)
        for who in person.whos[:1]
    ]
    patients = Patient.objects.in_bulk(set().union(*near))
    described = {pk: [Who.of_patient(patient)] for pk, patient in patients.items()}
    for merged in Patient.objects.filter(merged_into__in=list(patients)):
        described[merged.merged_into_id].append(Who.of_patient(merged))
    for (person, match), ids in zip(unsure, near, strict=True):
        for pk in sorted(ids):
            likeness = max(person.likeness([who]) for who in described[pk])
            if likeness >= Likeness.POSSIBLE:
                (match.same if likeness == Likeness.SAME else match.possible).append(patients[pk])


def _name_terms(person: Person) -> Iterator[int]:
    """Only the very same words count without a folder number, so no other spelling need be looked for."""
    names = {row.who.words for row in person.rows if row.who.words and row.who.born}
    return (index.whole_name(map(keys.search_hash, words)) for words in names)


def _contact_terms(person: Person) -> Iterator[str]:
    for row in {row.who: row for row in person.rows}.values():
        who = row.who
        yield from map(terms.phone_term, who.phones)
        if who.folder:
            yield terms.folder_term(row.text["folder_number"])
            if who.folder.isdecimal():  # a spreadsheet drops the zeros in front
                yield from {terms.folder_term(who.folder.zfill(width)) for width in range(_LONGEST_PADDING)}
