"""What each patient is found by: each word of the name, each two of them, all of them, phones and the folder number.

Thousands may share each word of a name and few share both, so two words are looked up together as one term.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from itertools import combinations, permutations, starmap
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from clinic.crypto.keys import search_hash
from patients.models import Patient, SearchTerm, WordKey
from patients.models.integers import insert_integers
from patients.search import terms, vocabulary

FIRST_LETTERS = 3
_SIGN = 2**63


class Holder(NamedTuple):
    """What is stored in clear about a patient."""

    pk: int
    sex: str
    born: date
    is_estimate: bool


def add(patients: Sequence[Patient]) -> None:
    _store([(patient, patient) for patient in patients])


def renew(patient: Patient) -> None:
    """A patient is also found by the details of the records that were merged into theirs."""
    remove([patient])
    _store([(patient, details) for details in (patient, *patient.merged.all())])


def remove(patients: Sequence[Patient]) -> None:
    """The words that nobody else has go too."""
    own = SearchTerm.objects.filter(patient__in=patients)
    held = list(own.values_list("term", flat=True))
    own.delete()
    WordKey.objects.filter(word__any_of=held).exclude(Exists(SearchTerm.objects.filter(term=OuterRef("word")))).delete()


def holders(wanted: Collection[int], facilities: Collection[int]) -> defaultdict[int, list[Holder]]:
    """By term. In two queries, since Postgres expects far more holders than there are and would join a whole table."""
    rows = SearchTerm.objects.filter(term__any_of=wanted, facility__in=facilities).values_list("term", "patient")
    patients = Patient.objects.filter(pk__any_of={pk for _, pk in rows})
    known = {row[0]: Holder(*row) for row in patients.values_list("pk", "sex", "birth_date", "birth_date_estimated")}
    found = defaultdict(list)
    for term, pk in rows:
        found[term].append(known[pk])
    return found


def terms_of(details: Patient) -> set[int]:
    words = {word: search_hash(word) for word in terms.indexed_words(details.name)}
    second_phones = map(terms.phone_term, terms.phones(details.second_contact))
    return {
        *words.values(),
        *map(together, combinations(words.values(), 2)),
        *starmap(first_letters, combinations(words, 2)),
        *(term for word, other in permutations(words, 2) for term in beside_start([words[word]], other)),
        whole_name(map(search_hash, terms.words(details.name))),
        *contact_terms(details),
        *map(search_hash, second_phones),
    }


def contact_terms(patient: Patient) -> set[int]:
    found = {terms.phone_term(number) for number in terms.phones(patient.phone)}
    return set(
        map(search_hash, found | ({terms.folder_term(patient.folder_number)} if patient.folder_number else set()))
    )


def together(words: Iterable[int]) -> int:
    """The term for these words in any order. It tells no more than the words' own terms do."""
    return (sum(words) + _SIGN) % (2 * _SIGN) - _SIGN


def whole_name(words: Iterable[int]) -> int:
    return together((*words, 1))


def first_letters(*words: str) -> int:
    """For words of which too little is typed to try each pair that they may stand for."""
    return search_hash("begin:" + " ".join(sorted(word[:FIRST_LETTERS] for word in words)))


def beside_start(words: Collection[int], other: str) -> set[int]:
    """For each of these words in a name that is half typed, where another word begins as `other` does."""
    return pairs(words, [search_hash(f"start:{other[: terms.SHORTEST_PREFIX]}")])


def pairs(firsts: Collection[int], seconds: Collection[int]) -> set[int]:
    return {together((first, second)) for first in firsts for second in seconds}


def _store(entries: Sequence[tuple[Patient, Patient]]) -> None:
    rows = {(term, patient.facility_id, patient.pk) for patient, details in entries for term in terms_of(details)}
    insert_integers(SearchTerm, rows)
    vocabulary.add({word for _, details in entries for word in terms.indexed_words(details.name)})
