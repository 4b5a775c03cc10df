"""How often, and how much, a program may send."""

import threading
import time
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from clinic.api.errors import Refused

_MINUTE = 60.0


class RateLimit(BaseThrottle):
    """Each user has a minute's allowance in each web process, which refills steadily.

    DRF's own throttle stores the time of every request, so it slows down as a client speeds up.
    """

    _refilled_at: dict[Any, float] = {}  # by user: when the allowance will be whole again
    _lock = threading.Lock()
    _wait = 0.0

    def allow_request(self, request: Request, view: Any) -> bool:
        user = getattr(request.user, "uuid", None)
        cost: float = view.cost * _MINUTE / settings.API_REQUESTS_A_MINUTE
        with self._lock:
            now = time.monotonic()
            owed = max(self._refilled_at.get(user, now) - now, 0) + cost
            self._wait = owed - _MINUTE
            if self._wait <= 0:
                self._refilled_at[user] = now + owed
        return self._wait <= 0

    def wait(self) -> float:
        return self._wait


def check_size(request: Request, most_bytes: int) -> None:
    """Refuses before any of the body is read."""
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length and "HTTP_TRANSFER_ENCODING" in request.META:
        raise Refused(411, _("Send the body with a Content-Length, not in chunks."), "length_required")
    if length.isdecimal() and int(length) > most_bytes:
        message = _("The body may be at most %(most)s bytes.") % {"most": f"{most_bytes:,}"}
        raise Refused(413, message, "too_large")
