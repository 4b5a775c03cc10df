"""Check a resource against FHIR's own definition, and read the types that resources share."""

from collections.abc import Iterator
from datetime import date, datetime
from importlib import import_module
from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from predictions.interop.outcomes import Issue, Problem, Skipped, refusal

_UNREAD = ("text", "contained", "meta", "extension")
_MOST_ISSUES = 10
_YEARS = range(1850, 9000)  # beyond them, moving a time to another zone can overflow


def kind_of(resource: Any) -> str:
    kind = resource.get("resourceType") if isinstance(resource, dict) else None
    return kind if isinstance(kind, str) else ""


def checked(resource: Any, kind: str) -> Any:
    """The resource as a typed object."""
    # Imported here, because they cost 0.4 s and 30 MB that a clinic with no record system never needs.
    from pydantic import ValidationError

    if kind_of(resource) != kind:
        raise refusal(400, "structure", _("Send a resource whose resourceType is %(kind)s.") % {"kind": kind})
    model = getattr(import_module(f"fhir.resources.R4B.{kind.lower()}"), kind)
    try:
        found = model.model_validate({name: value for name, value in resource.items() if name not in _UNREAD})
    except ValidationError as error:
        faults = error.errors()[:_MOST_ISSUES]
        issues = [Issue("error", "structure", _explained(fault["msg"]), _path(kind, fault["loc"])) for fault in faults]
        raise Problem(400, *issues) from None
    except ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError:
        # The library's own checks fail in these ways on an element of the wrong type.
        raise refusal(400, "structure", _("This is not a valid %(kind)s.") % {"kind": kind}, kind) from None
    if any(part.modifierExtension for part in (found, *(getattr(found, "component", None) or ()))):
        text = _("A modifier extension may change what this means, and DiaScreen knows none.")
        raise refusal(422, "extension", text, f"{kind}.modifierExtension")
    return found


def codings(concept: Any) -> Iterator[tuple[str, str]]:
    for coding in (concept.coding if concept else None) or ():
        if coding.code:
            yield coding.system or "", coding.code


def first_code(concept: Any) -> str:
    return next((code for _system, code in codings(concept)), "")


def day_of(moment: date | str, facility: Facility) -> date:
    """A year or a month alone counts as its middle, unless that is still to come."""
    if isinstance(moment, str):
        year, _dash, month = moment.partition("-")
        first = require_sane(date(max(int(year), 1), int(month or 1), 1))
        middle = first.replace(day=15) if month else first.replace(month=7)
        return max(first, min(middle, facility.today()))
    require_sane(moment)
    return facility.date_of(moment) if isinstance(moment, datetime) else moment


def require_sane(moment: date) -> date:
    if moment.year not in _YEARS:
        raise Skipped("value", _("The year %(year)d is not possible.") % {"year": moment.year})
    return moment


def subject_of(resource: Any, kind: str) -> str:
    """A reference, in which an identifier is written as a search."""
    subject = resource.subject
    if subject and subject.reference:
        return str(subject.reference)
    if subject and subject.identifier and subject.identifier.value:
        system, value = subject.identifier.system or "", subject.identifier.value
        escaped = "".join(f"\\{letter}" if letter in "\\,|" else letter for letter in value)
        return "Patient?" + urlencode({"identifier": f"{system}|{escaped}"})
    raise refusal(422, "required", _("Say which patient this is about."), f"{kind}.subject")


def last_part(reference: str) -> str:
    """The id in `Patient/1`, `https://host/Patient/1/_history/2` or `urn:uuid:1`."""
    return reference.partition("/_history/")[0].rpartition("/")[2].removeprefix("urn:uuid:")


def _explained(message: str) -> str:
    hint = _("Write a day as 2025-03-01, and a time as 2025-03-01T09:30:00+01:00.") if "date" in message.lower() else ""
    return f"{message[:200]} {hint}".strip()


def _path(kind: str, steps: tuple[int | str, ...]) -> str:
    return kind + "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in steps if step != "root")
