"""The answer to a GET, whether it comes as a request or as an entry of a bundle."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from cryptography.exceptions import InvalidTag
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.api import paging
from clinic.audit import services as audit
from clinic.crypto import keys
from clinic.serialization import declare_json_format, deserialize_dataclass, serialize_dataclass
from patients.models import Patient
from patients.record import load_records
from predictions.interop.outcomes import Json, Problem, refusal
from predictions.interop.serving import parameters as syntax
from predictions.interop.serving import patient_search, resources
from predictions.interop.serving.parameters import Parameters
from predictions.interop.serving.record_search import RecordSearch
from predictions.interop.serving.resources import OF_RECORDS, Item, without_blanks

KINDS = ("Patient", *OF_RECORDS)
DEFAULT_COUNT = 50
MOST_COUNT = 200
MOST_COUNT_OF_EVERYTHING = 1000
_MOST_SORTED = 200  # patients, or rows of a table
_WITHOUT_EFFECT = ("_format", "_pretty", "_totalMethod", "_elements")

_Start = tuple[int, str | None, int]  # which source, the cursor of a row or patient, and how far into its resources


@declare_json_format("filters", "count", "sort", "wants_total", "start", version=1)
@dataclass
class _Asked:
    """A search, with where its page starts."""

    filters: list[tuple[str, str]] = field(default_factory=list)
    count: int | None = None
    sort: str = ""
    wants_total: bool = False
    start: _Start = (0, None, 0)


@dataclass
class _Page:
    items: list[Item]
    total: int | None
    next: _Start | None


def answer(user: User, base: str, path: str, parameters: Parameters) -> Json:
    kind, *rest = path.strip("/").split("/")
    if kind not in KINDS:
        raise refusal(404, "not-supported", _("DiaScreen serves: %(list)s.") % {"list": ", ".join(KINDS)})
    access.require(user, Permission.VIEW_RISK if kind == "RiskAssessment" else Permission.VIEW_PATIENTS)
    if len(rest) == 1 and rest != ["_search"]:
        return read(user, kind, rest[0])
    path = kind if rest == ["_search"] else path.strip("/")
    asked = _asked(user, path, parameters)
    if path == kind:
        page = _patients(user, asked) if kind == "Patient" else _records(user, kind, asked)
    elif kind == "Patient" and rest[1:] == ["$everything"]:
        page = _everything(user, rest[0], asked)
    else:
        raise _not_found()
    _audit(user, kind, page.items)
    # Past the first page, and for a search by POST, no name is put in an address.
    own = urlencode(parameters) if rest != ["_search"] else _sealed(user, path, asked)
    links = [{"relation": "self", "url": f"{base}{path}?{own}".rstrip("?")}]
    if page.next and asked.count != 0:
        asked.start = page.next
        links.append({"relation": "next", "url": f"{base}{path}?{_sealed(user, path, asked)}"})
    entries = [
        {"fullUrl": f"{base}{each['resourceType']}/{each['id']}", "resource": each, "search": {"mode": "match"}}
        for each in (item.resource for item in page.items)
    ]
    return without_blanks(resourceType="Bundle", type="searchset", total=page.total, link=links, entry=entries)


def read(user: User, kind: str, id_: str) -> Json:
    if kind == "Patient":
        patients = Patient.objects.visible_to(user).filter(uuid__in=filter(None, [patient_search.as_uuid(id_)]))
        found = list(resources.patients(list(patients)))
    else:
        search = RecordSearch(user, kind, [("_id", id_[:64])])
        owners = list(search.sources()[0].rows[:1])
        found = [item for items in search.items(owners) for item in items if item.resource["id"] == id_]
    if not found:
        raise _not_found()
    _audit(user, kind, found)
    return found[0].resource


def _not_found() -> Problem:
    return refusal(404, "not-found", _("There is no such record, or you may not see it."))


def _audit(user: User, kind: str, items: Sequence[Item]) -> None:
    audit.note_each(user, "api.read", (item.row.patient_uuid for item in items), what=f"FHIR {kind}")


def _asked(user: User, path: str, parameters: Parameters) -> _Asked:
    syntax.check_size([(name, value) for name, value in parameters if name != "_page"])
    if sealed := dict(parameters).get("_page"):
        try:
            plaintext = keys.decrypt(base64.urlsafe_b64decode(sealed), f"{user.uuid}:{path}")
            return deserialize_dataclass(_Asked, json.loads(plaintext))
        except ValueError, InvalidTag:
            raise syntax.unreadable("_page", _("the value in a `next` link that you were given")) from None
    asked = _Asked()
    for name, value in parameters:
        if name == "_count":
            if not (value.isascii() and value.isdecimal() and len(value) < 10):
                raise syntax.unreadable(name, _("a whole number"))
            asked.count = int(value) if asked.count != 0 else 0
        elif name == "_summary":
            asked.count = 0 if value == "count" else asked.count
        elif name == "_total":
            asked.wants_total = value == "accurate"
        elif name == "_sort":
            asked.sort = value
        elif name not in _WITHOUT_EFFECT:
            if not value.strip():
                raise syntax.unreadable(ascii(name[:40]), _("a value"))
            asked.filters.append((name, value))
    asked.wants_total |= asked.count == 0
    return asked


def _sealed(user: User, path: str, asked: _Asked) -> str:
    sealed = keys.encrypt(json.dumps(serialize_dataclass(asked)).encode(), f"{user.uuid}:{path}")
    return urlencode({"_page": base64.urlsafe_b64encode(sealed)})


def _count(asked: _Asked, default: int = DEFAULT_COUNT, most: int = MOST_COUNT) -> int:
    return default if asked.count is None else min(asked.count, most)


def _patients(user: User, asked: _Asked) -> _Page:
    if asked.sort:
        raise refusal(400, "not-supported", _("Patients come latest first, and cannot be sorted."))
    matches, count = patient_search.matching(user, asked.filters), _count(asked)
    cursor = asked.start[1]
    found, following = paging.page(matches, count, cursor)
    total = matches.count() if asked.wants_total else None if cursor or following else len(found)
    return _Page(list(resources.patients(found)), total, (0, following, 0) if following else None)


def _records(user: User, kind: str, asked: _Asked) -> _Page:
    """A page reads only so many rows, so with a filter it may be short and still have a next."""
    search, count = RecordSearch(user, kind, asked.filters), _count(asked)
    if asked.sort not in ("", "date", "-date", "onset-date", "-onset-date"):
        raise syntax.unreadable("_sort", _("date or -date"))
    needs_all, (first, cursor, offset) = asked.wants_total or bool(asked.sort), asked.start
    most = _MOST_SORTED if needs_all else max(count, DEFAULT_COUNT)
    found: list[tuple[int, Any]] = []
    sources, beyond = search.sources(), None
    for place in range(first, len(sources)):
        rows, following = paging.page(sources[place].rows, most - len(found), cursor, sources[place].days)
        found, cursor = found + [(place, row) for row in rows], None
        if following:
            beyond = (place, following, 0)
            break
    if needs_all and beyond:
        text = _("To count or sort, narrow the search to %(most)d patients or, without `patient`, as many visits.")
        raise refusal(400, "too-costly", text % {"most": _MOST_SORTED})
    groups = search.items([row for _place, row in found])
    items = [item for group in groups for item in group]
    if asked.sort:
        items.sort(key=lambda item: item.when, reverse=asked.sort.startswith("-"))
    if needs_all:
        return _cut(items, offset, count)
    starts = [
        (place, paging.cursor_at(row, sources[place].days), within)
        for (place, row), group in zip(found, groups, strict=True)
        for within in range(len(group))
    ]
    # The row that the last page stopped in may have been corrected since, and then this is another.
    offset = sum(start[:2] == tuple(asked.start[:2]) for start in starts[:offset])
    total = None if beyond or asked.start[1] else len(items)
    return _Page(items[offset : offset + count], total, next(iter(starts[offset + count :]), beyond))


def _cut(items: list[Item], offset: int, count: int) -> _Page:
    end = offset + count
    return _Page(items[offset:end], len(items), (0, None, end) if end < len(items) else None)


def _everything(user: User, id_: str, asked: _Asked) -> _Page:
    if not (patient := next(iter(patient_search.visible_by_uuid(user, [id_]).values()), None)):
        raise _not_found()
    kinds, spans = set(KINDS), []
    for name, value in asked.filters:
        if name in ("start", "end"):
            spans.append(syntax.span(name, ("ge" if name == "start" else "le") + value))
        elif name != "_type":
            raise syntax.unknown(name, ["start", "end", "_type"])
    if named := [kind for name, value in asked.filters if name == "_type" for kind in syntax.alternatives(value)]:
        kinds &= set(named)
    if not user.can(Permission.VIEW_RISK):
        kinds.discard("RiskAssessment")
    records = load_records([patient.pk])
    items = list(resources.patients([patient])) if "Patient" in kinds else []
    for kind, make in OF_RECORDS.items():
        if kind in kinds:
            items += [item for item in make(records, resources.every_row) if all(item.when in span for span in spans)]
    return _cut(items, asked.start[2], _count(asked, MOST_COUNT_OF_EVERYTHING, MOST_COUNT_OF_EVERYTHING))
