"""Every refusal has one shape: {"errors": [{"field": ..., "code": ..., "message": ...}]}."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.core import exceptions as django
from django.http import Http404
from django.utils.translation import gettext as _
from rest_framework import exceptions
from rest_framework.fields import get_error_detail
from rest_framework.response import Response
from rest_framework.views import exception_handler

_WHOLE_REQUEST = ("non_field_errors", django.NON_FIELD_ERRORS, "detail")


class Refused(exceptions.APIException):
    def __init__(self, status: int, message: Any, code: str | None = None) -> None:
        super().__init__(message, code)
        self.status_code = status


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    """None for an error that is a fault of ours."""
    if isinstance(error, django.ValidationError):
        error = exceptions.ValidationError(get_error_detail(error))
    elif isinstance(error, django.PermissionDenied):
        error = exceptions.PermissionDenied(str(error) or _("Your role does not allow this."))
    elif isinstance(error, Http404):
        error = exceptions.NotFound(_("There is no such record, or you may not see it."))
    response = exception_handler(error, context)
    if response is not None:
        response.data = {"errors": list(problems(response.data))}
        if any(problem["code"] == "stale" for problem in response.data["errors"]):
            response.status_code = 409
    return response


@contextmanager
def renaming(names: Mapping[str, str]) -> Iterator[None]:
    """Report a service's errors under the names that its fields have in the request."""
    try:
        yield
    except django.ValidationError as error:
        by_field = error.update_error_dict({})
        raise django.ValidationError({names.get(name, name): found for name, found in by_field.items()}) from error


def problems(detail: Any, field: str = "") -> Iterator[dict[str, Any]]:
    """DRF's nested errors as a flat list, with fields such as `values.glucose`."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from problems(inner, field if name in _WHOLE_REQUEST else f"{field}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from problems(inner, field)
    else:
        code = getattr(detail, "code", None) or "invalid"
        yield {"field": _printable(field) or None, "code": code, "message": _printable(str(detail))}


def _printable(text: str) -> str:
    """JSON can carry half a character, which no answer could quote."""
    return text.encode(errors="replace").decode()
