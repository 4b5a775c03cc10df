import logging
import secrets
import sys
import time
from collections.abc import Callable
from typing import Any

from django.core.signals import got_request_exception
from django.db import InterfaceError, OperationalError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit.models import Event
from clinic.operations import logs, metrics
from clinic.operations.models import RecoveryKey

logger = logging.getLogger("clinic.requests")
_PROBES = ("operations:health", "operations:ready", "operations:metrics")


class OperationsMiddleware:
    """Logs and counts each request, explains an outage, and ends the first run at the recovery key."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        began, token = time.perf_counter(), logs.request_id.set(secrets.token_hex(6))
        response = self.get_response(request)
        if error := vars(request).pop("unhandled_error", None):
            response = self.process_exception(request, error) or response
        seconds = time.perf_counter() - began
        # The route's name, never the address: that can hold what someone typed, or which patient they opened.
        route = request.resolver_match.view_name if request.resolver_match else "unknown"
        metrics.count_request(route, response.status_code, seconds)
        if route not in _PROBES or response.status_code != 200:
            facts = {"method": request.method, "route": route, "status": response.status_code}
            logger.info("request", extra={"facts": facts | {"ms": round(1000 * seconds)}})
        response["X-Request-ID"] = logs.request_id.get()
        logs.request_id.reset(token)
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        is_home = request.path == "/" and isinstance(request.user, User)
        if is_home and request.user.can(Permission.MANAGE_SYSTEM) and _first_run_needs_key():  # type: ignore[union-attr]
            return redirect("operations:recovery-key")
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.error("The database cannot be used", exc_info=error)
        is_full = "disk is full" in str(error) or "No space left" in str(error)
        message = _("The server's disk is full.") if is_full else _("The database is not answering.")
        if "text/html" in request.headers.get("Accept", ""):
            # Without the request, since showing who is signed in may need the database.
            response = HttpResponse(render_to_string("operations/outage.html", {"message": message}), status=503)
        else:
            response = JsonResponse(
                {"errors": [{"field": None, "code": "unavailable", "message": message}]}, status=503
            )
        response["Retry-After"] = "5"
        return response


@receiver(got_request_exception)
def _keep_error(request: HttpRequest | None, **_: Any) -> None:
    """Django hands `process_exception` only a view's errors, and an outage is usually met earlier, at the sign-in."""
    if request:
        vars(request)["unhandled_error"] = sys.exception()


def _first_run_needs_key() -> bool:
    return not RecoveryKey.objects.exists() and Event.objects.filter(action="facility.set_up").exists()
