"""The view that every endpoint for programs extends."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.views import APIView

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.api import limits


class ApiView(APIView):
    """Checks the token, role, rate and size, in that order, then runs in the time zone of the user's facility.

    A browser's sign-in counts for nothing here, so there is no CSRF to guard against.
    """

    throttle_classes = [limits.RateLimit]
    needs: Permission  # to read
    needs_to_write: Permission | None = None  # where writing needs more
    most_bytes = 64_000
    cost = 1.0  # of the rate limit

    @classmethod
    def as_view(cls, **options: Any) -> Any:
        return access.public(super().as_view(**options))

    @property
    def user(self) -> User:
        assert isinstance(self.request.user, User)
        return self.request.user

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with timezone.override(None):
            return super().dispatch(request, *args, **kwargs)

    def check_permissions(self, request: Request) -> None:
        access.require(self.user, self.needs)
        if self.needs_to_write and request.method not in ("GET", "HEAD", "OPTIONS"):
            access.require(self.user, self.needs_to_write)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        limits.check_size(request, self.most_bytes)
        timezone.activate(self.user.facility.zone)
