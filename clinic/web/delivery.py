"""Few bytes and few requests, for a slow link."""

import hashlib
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware

_PARTS_OF_PAGES = ("text/html", "text/css", "text/javascript", "image/svg+xml")


class CompressPages(GZipMiddleware):
    """Against BREACH, Django pads each answer at random and masks the CSRF token afresh."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.status_code != 206 and response.get("Content-Type", "").startswith(_PARTS_OF_PAGES):
            return super().process_response(request, response)
        return response


class FingerprintedFiles(StaticFilesStorage):
    """A file's address changes with its content, so a browser may keep it for good."""

    def url(self, name: str | None) -> str:
        return _address.__wrapped__(name) if settings.DEBUG else _address(name)


@cache
def _address(name: str) -> str:
    path = finders.find(name)
    digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()[:10] if path else ""
    return f"{settings.STATIC_URL}{name}?v={digest}"
