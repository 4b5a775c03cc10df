"""Every view is marked with `requires` or `public`; the middleware refuses one that is not."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from clinic.accounts.models import SignIn, User
from clinic.accounts.permissions import Permission

PUBLIC = "public"


class Request(HttpRequest):
    """A request that has passed `requires`."""

    user: User
    sign_in: SignIn
    htmx: HtmxDetails


def require(user: User, permission: Permission) -> None:
    if not user.can(permission):
        raise PermissionDenied


def requires[View: Callable[..., Any]](permission: Permission | str) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["permission"] = permission
        return view

    return mark


def public[View: Callable[..., Any]](view: View) -> View:
    """Open without a browser sign-in. A view that takes tokens checks them itself."""
    return requires(PUBLIC)(view)
