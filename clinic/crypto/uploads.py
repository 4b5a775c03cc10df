"""Django would spool a large upload to disk, unencrypted. Here it stays in memory, or is refused."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


class InMemory(MemoryFileUploadHandler):
    def handle_raw_input(self, *arguments: Any, **options: Any) -> None:
        super().handle_raw_input(*arguments, **options)
        # The form is read before access is checked, so a stranger's file is thrown away as it arrives.
        self.activated &= bool(self.request and self.request.user.is_authenticated)


def refuse_oversized(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        length, most = str(request.META.get("CONTENT_LENGTH", "")), settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        if request.content_type == "multipart/form-data" and length.isdecimal() and int(length) > most:
            return render(request, "accounts/too_large.html", {"most": most}, status=413)
        return get_response(request)

    return middleware
