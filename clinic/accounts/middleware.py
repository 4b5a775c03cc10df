from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from clinic.accounts import access, sign_ins
from clinic.accounts.models import User
from clinic.accounts.views import idle


class AccessMiddleware:
    """Enforces each view's mark and the idle lock, runs it in the facility's zone, and keeps it out of caches."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        request.sign_in = sign_ins.of(request) if request.user.is_authenticated else None
        if request.user.is_authenticated and not request.sign_in:
            request.session.flush()
            request.user = AnonymousUser()
        with timezone.override(request.user.facility.zone if request.sign_in else None):
            response = self.get_response(request)
        add_never_cache_headers(response)
        return response

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        permission = getattr(view, "permission", None)
        if permission is None:
            raise ImproperlyConfigured(f"Mark {view} with @requires or @public.")
        if permission == access.PUBLIC:
            if request.sign_in and (request.sign_in.is_locked or _first_step(request.user)):
                request.user = AnonymousUser()
            return None
        if not request.sign_in:
            # A fragment that polls must take its whole page away, not show a sign-in form inside it.
            return HttpResponseClientRefresh() if request.htmx else redirect_to_login(request.get_full_path())
        if request.sign_in.is_locked:
            return idle.ask_to_unlock(request)
        if _comes_from_a_person(request):
            sign_ins.keep_alive(request.sign_in)
        if (step := _first_step(request.user)) and request.resolver_match.view_name != step:
            return HttpResponseClientRefresh() if request.htmx else redirect(step)
        access.require(request.user, permission)
        return None


def _first_step(user: User) -> str:
    """The page that must be done before any other."""
    if user.must_change_password:
        return "accounts:password"
    return "accounts:authenticator" if user.needs_authenticator and not user.has_authenticator else ""


def _comes_from_a_person(request: access.Request) -> bool:
    """Not a poll, nor a picture that a poll brought in."""
    is_page = not request.htmx and request.headers.get("Sec-Fetch-Dest", "document") == "document"
    return is_page or request.method == "POST"
