import re
from collections.abc import Collection, Iterator, Sequence

from anyascii import anyascii
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from rapidfuzz import fuzz

from clinic.accounts.models import User
from clinic.api import planning
from clinic.crypto.keys import search_hash
from patients.models import Patient, SearchTerm
from patients.models.patient import shared_with
from patients.search import names, terms
from patients.search.names import Needs

SHOWN = 20
_MOST_CANDIDATES = SHOWN + 10
_MOST_LOOKED_UP = 10


def find(user: User, text: str) -> list[Patient]:
    """Best first, by clinic number, folder number, phone or name."""
    seeker = _Seeker(user)
    found = []
    if exact := by_number(user, text):
        found.append(exact)
    found += seeker.having([[search_hash(terms.folder_term(text))]])
    if not re.search("[a-z]", anyascii(text).lower()):
        found += [patient for number in terms.phones(text)[:2] for patient in _by_phone(seeker, number)]
    elif not found:
        found = _by_name(seeker, terms.words(text))
    return list(dict.fromkeys(found))[:SHOWN]


def name_begins(starts: Sequence[str]) -> Q:
    """Every patient with a word of the name for each of these beginnings, for a list in the order of registration."""
    needs = names.beginning_with(starts)
    holders = _holders(SearchTerm.objects.all(), needs)
    if planning.are_few(holders, times=2):  # of more, it is quicker to try patients one by one
        return planning.starting_from(holders)
    return Q(*(_has_any(OuterRef("pk"), need) for need in needs))


def by_number(user: User, text: str) -> Patient | None:
    """The number of a merged record leads to the one that it joined."""
    number = re.sub(r"[\s-]", "", anyascii(text))
    if not re.fullmatch(r"\d{9}", number):
        return None
    patient = Patient.objects.visible_to(user).filter(number=number).first()
    return patient and (patient.merged_into or patient)


class _Seeker:
    def __init__(self, user: User) -> None:
        shared = shared_with(user)
        self.visible = Patient.objects.visible_to(user, shared)
        self.scopes = [SearchTerm.objects.filter(facility=user.facility_id)]
        if shared:
            self.scopes.insert(0, SearchTerm.objects.filter(patient__in=shared))

    def having(self, needs: Needs, most: int = _MOST_CANDIDATES) -> list[Patient]:
        """Patients with at least one term from each list, the newest first."""
        # Only one term's holders stand in order in the index.
        order = ["-patient_id"] if len(needs[0]) == 1 else []
        ids = [pk for scope in self.scopes for pk in _holders(scope, needs).order_by(*order)[:most]]
        return sorted(self.visible.in_bulk(ids).values(), key=lambda patient: -patient.pk)


def _by_phone(seeker: _Seeker, number: str) -> Iterator[Patient]:
    def has_number(patient: Patient) -> bool:
        known = terms.phones(f"{patient.phone};{patient.second_contact}")
        return any(terms.same_phone(number, own) for own in known)

    for patient in seeker.having([[search_hash(terms.phone_term(number))]], most=10 * SHOWN):
        if has_number(patient) or any(map(has_number, patient.merged.all())):
            yield patient


def _by_name(seeker: _Seeker, words: list[str]) -> list[Patient]:
    """A wider search runs only while there is room."""
    typed, found, tried = " ".join(words), dict[Patient, None](), None
    for needs in names.widening(words) if words else ():
        if needs != tried:
            likeness = {p: fuzz.token_sort_ratio(typed, " ".join(terms.words(p.name))) for p in seeker.having(needs)}
            found |= dict.fromkeys(sorted(likeness, key=likeness.__getitem__, reverse=True))
        if len(found) >= SHOWN:
            break
        tried = needs
    return list(found)


def _holders(scope: QuerySet[SearchTerm], needs: Needs) -> QuerySet[SearchTerm, int]:
    first, *others = needs
    matches = scope.filter(term=min(first)) if len(first) == 1 else scope.filter(term__any_of=first)
    return matches.filter(*(_has_any(OuterRef("patient"), need) for need in others)).values_list("patient", flat=True)


def _has_any(patient: OuterRef, need: Collection[int]) -> Exists:
    if len(need) <= _MOST_LOOKED_UP:  # a term's holders lie side by side, and a patient's terms anywhere
        return Exists(SearchTerm.objects.filter(term__in=need, facility=OuterRef("facility"), patient=patient))
    # Reads the patient's few terms. The sum has no index, or each of thousands of terms might be looked up.
    return Exists(SearchTerm.objects.alias(held=F("term") + 0).filter(patient=patient, held__any_of=need))
