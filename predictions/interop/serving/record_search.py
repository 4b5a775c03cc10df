"""Read and search what a patient's record holds. Resources are made from whole records, then filtered."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from clinic.accounts.models import User
from clinic.api import paging, planning
from patients.api.rows import narrowed
from patients.models import Diagnosis, LabResult, Patient, Visit
from patients.record import load_records
from predictions.interop import codes
from predictions.interop.models import ReportedCondition
from predictions.interop.outcomes import Json
from predictions.interop.reading.structure import last_part
from predictions.interop.serving import parameters as syntax
from predictions.interop.serving import patient_search
from predictions.interop.serving.parameters import Parameters
from predictions.interop.serving.patient_search import as_uuid
from predictions.interop.serving.resources import OF_RECORDS, Item, every_row

_OF_PATIENT = {"patient": "reference", "subject": "reference", "_id": "token"}
_OF_VISIT = _OF_PATIENT | {"date": "date", "encounter": "reference"}
PARAMETERS = {
    "Encounter": _OF_PATIENT | {"date": "date", "status": "token"},
    "Observation": _OF_VISIT | dict.fromkeys(("code", "combo-code", "category", "status"), "token"),
    "Condition": _OF_PATIENT | {"onset-date": "date"} | dict.fromkeys(("code", "category", "clinical-status"), "token"),
    "RiskAssessment": _OF_VISIT | {"risk": "token"},
}
_TABLES: dict[str, Sequence[Any]] = {
    "Encounter": [Visit],
    "Observation": [Visit, LabResult],
    "Condition": [Diagnosis, ReportedCondition],
    "RiskAssessment": [Visit],
}
_CONCEPTS: dict[str, Callable[[Json], list[Json]]] = {
    "code": lambda resource: [resource["code"]],
    "combo-code": lambda resource: [part["code"] for part in (resource, *resource.get("component", ()))],
    "category": lambda resource: resource["category"],
    "status": lambda resource: [{"coding": [{"code": resource["status"]}]}],
    "clinical-status": lambda resource: [resource["clinicalStatus"]],
    "risk": lambda resource: [each["qualitativeRisk"] for each in resource.get("prediction", ())],
}
_A_DAY = timedelta(days=1)


class Source(NamedTuple):
    """Rows or patients to go through, a page at a time."""

    rows: QuerySet[Any]
    days: paging.Days | None = None


class RecordSearch:
    def __init__(self, user: User, kind: str, parameters: Parameters) -> None:
        syntax.check_size(parameters)
        self.user, self.kind = user, kind
        self._tests: list[Callable[[Item], bool]] = []
        self._of_patient: list[tuple[str, str]] = []
        self._owners: set[int] | None = None
        self._spans: list[syntax.Span] = []
        self._kinds = set(codes.ILLNESSES)
        for name, value in parameters:
            self._add(name.replace(":Patient", ""), value)

    def sources(self) -> list[Source]:
        """The patients who are asked for or, with none, each table's rows."""
        if self._owners is not None:
            patients: QuerySet[Patient] = Patient.objects.visible_to(self.user).current()
            if self._of_patient:
                patients = patient_search.matching(self.user, self._of_patient)
            return [Source(Patient.objects.filter(planning.checked_in(patients), pk__in=self._owners))]
        if self._of_patient:
            return [Source(patient_search.matching(self.user, self._of_patient))]
        return [self._source(table) for table in _TABLES[self.kind]]

    def items(self, found: Sequence[Any]) -> list[list[Item]]:
        """For each patient or row of a source. A patient's are oldest first."""
        by_patient = any(isinstance(each, Patient) for each in found)
        records = load_records({each.pk if by_patient else each.patient_id for each in found})
        grouped: dict[Any, list[Item]] = {each: [] for each in found}
        for item in OF_RECORDS[self.kind](records, every_row if by_patient else grouped.__contains__):
            if all(test(item) for test in self._tests):
                grouped[item.row.patient if by_patient else item.row].append(item)
        return list(grouped.values())

    def _add(self, name: str, value: str) -> None:
        element, _dot, chained = name.partition(".")
        if element in ("patient", "subject"):
            inner = (chained, value) if chained else ("_id", ",".join(map(last_part, syntax.alternatives(value))))
            self._of_patient.append(inner)
        elif name not in PARAMETERS[self.kind]:
            raise syntax.unknown(name, list(PARAMETERS[self.kind]))
        elif name in ("_id", "encounter"):
            wanted = set(map(last_part, syntax.alternatives(value)))
            self._owners = self._owners_of(wanted)
            self._tests.append(lambda item: _id_of(item.resource, name) in wanted)
        elif name in _CONCEPTS:
            codings = {(system, same) for system, code in syntax.tokens(value) for same in codes.synonyms(code)}
            self._tests.append(lambda item: not codings.isdisjoint(_codings(_CONCEPTS[name](item.resource))))
            if name == "code" and "" not in (named := {code for _system, code in codings}):
                self._kinds &= {kind for kind, illness in codes.ILLNESSES.items() if illness.snomed[0] in named}
        else:
            self._spans.append(span := syntax.span(name, value))
            self._tests.append(lambda item: item.when in span)

    def _owners_of(self, ids: Iterable[str]) -> set[int]:
        uuids = {as_uuid(each.partition(".")[0]) for each in ids} - {None}
        lookup = {"uuid__in" if self.kind == "Condition" else "origin__in": uuids}
        rows = (table.objects.current().filter(**lookup) for table in _TABLES[self.kind])
        return {pk for each in rows for pk in each.values_list("patient", flat=True)}

    def _source(self, table: Any) -> Source:
        """What an index can rule out is ruled out here. The tests have the last word."""
        rows, filters, days = table.objects.current().visible_to(self.user).only("patient"), {}, None
        if table is Diagnosis:
            rows = rows.exclude(kind=Diagnosis.Kind.NO_DIABETES)
        if table is ReportedCondition:
            rows = rows.filter(diagnosis=None) if self._kinds else rows.none()
        elif self._spans:
            rows, days = rows.only("patient", "date"), syntax.days_in_all(self._spans)
            if table is not Diagnosis:  # the row may be of a facility in another zone
                rows = rows.filter(*(Q(taken_at__gte=each.start, taken_at__lt=each.end) for each in self._spans))
                days = (days[0] - _A_DAY, days[1] + _A_DAY)
        elif table is Diagnosis and len(self._kinds) <= 1:
            filters = {"kind__in": self._kinds}
        return Source(narrowed(rows, self.user, filters), days)


def _id_of(resource: Json, name: str) -> str:
    return str(resource["id"]) if name == "_id" else last_part(resource.get("encounter", {}).get("reference", ""))


def _codings(concepts: Iterable[Json]) -> Iterator[tuple[str | None, str]]:
    """Each way in which a token can name these."""
    for concept in concepts:
        for coding in concept["coding"]:
            yield from ((coding.get("system", ""), coding["code"]), (None, coding["code"]))
            yield coding.get("system", ""), ""
