"""One thing to do, from a bundle or on its own, and what came of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from patients.models import ClinicalRow, Patient
from patients.services.changes import require_can_retire
from predictions.interop.outcomes import Issue, Json, Problem, Skipped, refusal
from predictions.interop.reading.structure import kind_of

MOST_ENTRIES = 5000
MOST_READS = 20
KEPT = ("Patient", "Observation", "Condition", "Encounter")


@dataclass(eq=False)
class Entry:
    kind: str = ""
    resource: Any = None
    method: str = "POST"
    url: str = ""
    full_url: str = ""
    if_none_exist: str = ""
    place: int | None = None  # in its bundle

    status: int = 200
    location: str = ""
    issues: list[Issue] = field(default_factory=list)
    is_settled: bool = False  # refused or skipped
    patient: Patient | None = None
    found: Json | None = None  # by a GET

    @property
    def has_failed(self) -> bool:
        return self.status >= 400

    @property
    def names(self) -> list[str]:
        """What other entries may call it."""
        own_id = self.resource.get("id") if isinstance(self.resource, dict) else None
        relative = f"{self.kind}/{own_id}" if isinstance(own_id, str) else ""
        in_full_url = "/".join(self.full_url.split("/")[-2:])
        return list({self.full_url, in_full_url, relative, self.url if self.method == "PUT" else ""} - {""})

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A problem in the block settles this entry and no other."""
        try:
            yield
        except Problem as problem:
            self.is_settled, self.location = True, ""
            if isinstance(problem, Skipped) and self.place is not None:
                reason, *more = problem.issues
                text = _("Skipped. %(why)s") % {"why": reason.text}
                self.status, self.issues = 200, [replace(reason, severity="warning", text=text), *more]
            else:
                self.status, self.issues = problem.status, list(problem.issues)


def require_retirable(by: User, rows: Iterable[ClinicalRow]) -> None:
    """Skip the current entry if `by` may not retire one of `rows`. Saving would refuse the whole bundle."""
    try:
        for row in rows:
            require_can_retire(by, row)
    except PermissionDenied as error:
        raise Skipped("forbidden", str(error)) from None


def entries_of(bundle: Any) -> list[Entry]:
    if kind_of(bundle) != "Bundle" or bundle.get("type") not in ("transaction", "batch"):
        raise refusal(400, "structure", _("Send a Bundle of type transaction or batch."), "Bundle.type")
    if not isinstance(listed := bundle.get("entry", []), list):
        raise refusal(400, "structure", _("The entries must be a list."), "Bundle.entry")
    if len(listed) > MOST_ENTRIES:
        raise _too_many(_("A bundle may have at most %(most)s entries.") % {"most": f"{MOST_ENTRIES:,}"})
    entries, full_urls = [Entry(place=place) for place in range(len(listed))], set()
    for entry, sent in zip(entries, listed, strict=True):
        with entry.attempt():
            _fill(entry, sent)
            if entry.full_url and entry.full_url in full_urls:
                raise refusal(400, "duplicate", _("An earlier entry has the same fullUrl."))
            full_urls.add(entry.full_url)
    if sum(entry.method == "GET" for entry in entries) > MOST_READS:
        raise _too_many(_("A bundle may have at most %(most)d GET entries.") % {"most": MOST_READS})
    return entries


def _too_many(text: str) -> Problem:
    return refusal(413, "too-long", text, "Bundle.entry")


def _fill(entry: Entry, sent: Any) -> None:
    request, entry.resource = (sent.get("request"), sent.get("resource")) if isinstance(sent, dict) else (None, None)
    if not isinstance(request, dict):
        raise refusal(400, "structure", _("Each entry needs a request, with a method and a url."))
    texts: list[Any] = [request.get("method"), request.get("url"), sent.get("fullUrl", "")]
    texts.append(request.get("ifNoneExist", ""))
    if not all(isinstance(text, str) for text in texts):
        raise refusal(400, "structure", _("The method, url, fullUrl and ifNoneExist of an entry are text."))
    entry.method, entry.url, entry.full_url, entry.if_none_exist = texts
    entry.url = entry.url.lstrip("/")
    entry.kind = entry.url.partition("?")[0].partition("/")[0]
    if entry.method == "GET":
        return
    if entry.method not in ("POST", "PUT"):
        raise refusal(405, "not-supported", _("An entry's method must be GET, POST or PUT."))
    if not entry.kind or kind_of(entry.resource) != entry.kind:
        raise refusal(400, "structure", _("The url of an entry must begin with the type of its resource."))
    if entry.kind not in KEPT:
        raise Skipped("not-supported", _("DiaScreen does not keep this type of resource."))
