"""Patients by FHIR's parameters. Unlike the search page it forgives no misspelling: a program takes what it gets."""

from collections.abc import Callable, Iterable
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.api import planning
from clinic.crypto.keys import search_hash
from patients.models import Patient, SearchTerm, Sex
from patients.search import query, terms
from predictions.interop import codes
from predictions.interop.models import OutsideIdentifier, keyed
from predictions.interop.serving import parameters as syntax
from predictions.interop.serving.parameters import Parameters


def as_uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None


def visible_by_uuid(user: User, ids: Iterable[str]) -> dict[UUID | None, Patient]:
    """The id of a merged record leads to the one that it joined."""
    found = Patient.objects.visible_to(user).filter(uuid__in=set(filter(None, map(as_uuid, ids))))
    return {patient.uuid: patient.merged_into or patient for patient in found.select_related("merged_into")}


def matching(user: User, parameters: Parameters) -> QuerySet[Patient]:
    syntax.check_size(parameters)
    if unknown := [name for name, _value in parameters if name not in _FINDERS and name != "birthdate"]:
        raise syntax.unknown(unknown[0], list(PARAMETERS))
    conditions = [_FINDERS[name](user, value) for name, value in parameters if name in _FINDERS]
    if births := [syntax.span(name, value) for name, value in parameters if name == "birthdate"]:
        born = Patient.objects.filter(birth_date__range=syntax.days_in_all(births))
        conditions.append(planning.among(born, from_index_alone=True))
    is_named = any(name in ("_id", "identifier", "phone") for name, _value in parameters)
    visible = (planning.checked_in if is_named else planning.among)(Patient.objects.visible_to(user))
    return Patient.objects.current().filter(visible, *conditions).order_by("-pk")


def _by_id(user: User, value: str) -> Q:
    return Q(pk__in=[patient.pk for patient in visible_by_uuid(user, syntax.alternatives(value)).values()])


def _by_identifier(user: User, value: str) -> Q:
    ids: set[int] = set()
    for system, code in syntax.tokens(value):
        key = Q(value_key=keyed(code)) if system is None else Q(key=keyed(system, code))
        ids.update(OutsideIdentifier.objects.filter(key).values_list("patient", flat=True))
        if system in (None, codes.CLINIC_NUMBER) and (patient := query.by_number(user, code)):
            ids.add(patient.pk)
        if not system and code:
            ids.update(patient.pk for patient in _indexed(terms.folder_term(code)) if patient.folder_number == code)
    return Q(pk__in=ids)


def _by_name(_user: User, value: str) -> Q:
    """Each word begins a word of the name."""
    either = Q(pk__in=[])
    for words in filter(None, map(terms.words, syntax.alternatives(value)[:5])):
        either |= query.name_begins(words)
    return either


def _by_phone(_user: User, value: str) -> Q:
    ids = [
        patient.pk
        for number in terms.phones(value)
        for patient in _indexed(terms.phone_term(number))
        if any(terms.same_phone(number, own) for own in terms.phones(patient.phone))
    ]
    return Q(pk__in=ids)


def _by_gender(_user: User, value: str) -> Q:
    wanted = [code for _system, code in syntax.tokens(value)]
    if not set(wanted) <= {"female", "male", "other", "unknown"}:
        raise syntax.unreadable("gender", _("female, male, other or unknown"))
    if not (sexes := set(wanted) & set(Sex.values)):
        return Q(pk__in=[])
    return planning.among(Patient.objects.filter(sex=Sex.OTHER)) if sexes == {Sex.OTHER} else Q(sex__in=sexes)


def _indexed(term: str) -> QuerySet[Patient]:
    return Patient.objects.filter(pk__in=SearchTerm.objects.filter(term=search_hash(term)).values("patient"))


_FINDERS: dict[str, Callable[[User, str], Q]] = {
    "_id": _by_id,
    "identifier": _by_identifier,
    **dict.fromkeys(("name", "family", "given"), _by_name),
    "phone": _by_phone,
    "gender": _by_gender,
}
PARAMETERS = {name: "string" if finder is _by_name else "token" for name, finder in _FINDERS.items()}
PARAMETERS["birthdate"] = "date"
