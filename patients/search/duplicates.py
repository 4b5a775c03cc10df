"""Which records may be one person."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from itertools import permutations

from django.db.models import Q
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from clinic.crypto.keys import search_hash
from patients.models import DuplicatePair, Patient
from patients.search import index, terms, vocabulary

MOST = 5  # of a common name's many holders, the likeliest
_MOST_CANDIDATES = 30
_DAYS_APART = 366
_DAYS_APART_IF_ESTIMATED = 6 * 366
_NAME_LIKENESS = 85


def likely_duplicates(patients: Sequence[Patient]) -> list[list[Patient]]:
    """For each patient, saved or not, the records of their facility that are alike, the likeliest first."""
    candidates = _candidates(patients) if patients else []
    others = Patient.objects.in_bulk(set().union(*candidates))
    return [
        [others[pk] for pk in ids if are_alike(patient, others[pk])][:MOST]
        for patient, ids in zip(patients, candidates, strict=True)
    ]


def name_terms(names: Sequence[str]) -> list[dict[int, int]]:
    """For each name, the terms of its other spellings and how much each says: two words, with a slip in one at most."""
    all_words = [terms.words(name) for name in names]
    spellings = vocabulary.spellings({word for words in all_words for word in words[:3]}, loosely=True)
    found = []
    for words in all_words:
        hashes = {word: search_hash(word) for word in words}
        near = {index.whole_name([other]) for other in spellings[words[0]]} if len(words) == 1 else set()
        for whole, other in permutations(words[:3], 2):
            near |= index.pairs([hashes[whole]], spellings[other])
        exact = index.pairs(hashes.values(), hashes.values()) & near | {index.whole_name(hashes.values())}
        found.append(dict.fromkeys(near, 1) | dict.fromkeys(exact, 2))
    return found


def list_pairs(patients: Sequence[Patient]) -> None:
    pairs = {
        (min(patient.pk, other.pk), max(patient.pk, other.pk), patient.facility_id)
        for patient, others in zip(patients, likely_duplicates(patients), strict=True)
        for other in others
    }
    DuplicatePair.objects.bulk_create(
        (DuplicatePair(first_id=one, second_id=other, facility_id=facility) for one, other, facility in sorted(pairs)),
        ignore_conflicts=True,
    )


def pairs_of(patient: Patient) -> Q:
    return Q(first=patient) | Q(second=patient)


def _candidates(patients: Sequence[Patient]) -> list[list[int]]:
    """Chosen by what is stored in clear, so that few are decrypted however common the name."""
    names = name_terms([patient.name for patient in patients])
    contacts = [index.contact_terms(patient) for patient in patients]
    holders = index.holders(set().union(*names, *contacts), {patient.facility_id for patient in patients})
    found = []
    for patient, name, contact in zip(patients, names, contacts, strict=True):
        points = Counter[index.Holder]()
        for term in name.keys() & holders.keys():
            points.update({holder: name[term] for holder in holders[term] if _may_be(patient, *holder[1:])})
        for term in contact & holders.keys():
            # Outweighs any name, unless it is a placeholder phone that thousands share.
            points.update(dict.fromkeys(holders[term], 100 if len(holders[term]) < _MOST_CANDIDATES else 1))
        gaps = {holder: abs((holder.born - patient.birth_date).days) for holder in points if holder.pk != patient.pk}
        ranked = sorted((-points[holder] - 4 * (not gap), gap, holder.pk) for holder, gap in gaps.items())
        found.append([pk for *_, pk in ranked[:_MOST_CANDIDATES]])
    return found


def _may_be(patient: Patient, sex: str, born: date, is_estimate: bool) -> bool:
    allowed = _DAYS_APART_IF_ESTIMATED if patient.birth_date_estimated or is_estimate else _DAYS_APART
    return patient.birth_date == born or (patient.sex == sex and abs((patient.birth_date - born).days) <= allowed)


def are_alike(one: Patient, other: Patient) -> bool:
    if one.facility_id != other.facility_id:
        return False
    if one.folder_number and terms.folder_term(one.folder_number) == terms.folder_term(other.folder_number):
        return True
    same_person_type = _may_be(one, other.sex, other.birth_date, other.birth_date_estimated)
    # Relatives share a phone, so it counts only beside the name.
    same_phone = any(terms.same_phone(a, b) for a in terms.phones(one.phone) for b in terms.phones(other.phone))
    if not (same_person_type or same_phone):
        return False
    first, second = terms.words(one.name), terms.words(other.name)
    # A middle name may be left out, but a lone surname is not the same as every name that has it.
    compare = fuzz.token_set_ratio if min(len(first), len(second)) > 1 else fuzz.token_sort_ratio
    if "".join(first) != "".join(second) and compare(" ".join(first), " ".join(second)) < _NAME_LIKENESS:
        return False
    # Halima Amina Ojo may have become Halima Amina Toure, but a like age alone does not say so.
    same_birthday = one.birth_date == other.birth_date and not (one.birth_date_estimated or other.birth_date_estimated)
    return same_phone or same_birthday or _is_within(first, second) or _is_within(second, first)


def _is_within(words: Sequence[str], others: Sequence[str]) -> bool:
    """Each word is there, if only misspelt, shortened or joined to the next."""
    return all(
        word in "".join(others)
        or any(OSA.distance(word, other) <= 1 or terms.sound_keys(word) & terms.sound_keys(other) for other in others)
        for word in words
    )
