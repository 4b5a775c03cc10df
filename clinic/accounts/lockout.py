"""Every password and code is checked here, so that every wrong one counts towards locking the account."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from axes.backends import AxesStandaloneBackend
from axes.handlers.proxy import AxesProxyHandler
from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth import authenticate, user_login_failed
from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import ValidationError
from django.db.models import Sum
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic import prepared
from clinic.accounts import authenticator, sign_ins
from clinic.accounts.models import Facility, User
from clinic.accounts.models.user import WITH_FACILITY
from clinic.audit import services as audit
from clinic.crypto import keys


class Backend(ModelBackend, AxesStandaloneBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **more: Any
    ) -> User | None:
        if request:
            AxesStandaloneBackend.authenticate(self, request, username, password)
        return super().authenticate(request, username, password, **more)

    def get_user(self, user_id: Any) -> User | None:
        by_id = f"{WITH_FACILITY} WHERE accounts_user.id = %s"
        if not (found := prepared.joined_row(by_id, [user_id], User, Facility)):
            return None
        user: User = found[0]
        user.facility = found[1]
        return user if self.user_can_authenticate(user) else None


def check_password(request: HttpRequest, username: str, password: str, wrong: str = "") -> User:
    attempt = _attempt(request, username)
    if not (user := authenticate(attempt, username=username, password=password)):
        raise _refusal(attempt, username, wrong or _("This is not your password."))
    return user


def check_code(request: HttpRequest, user: User, code: str) -> None:
    attempt = _attempt(request, user.username)
    if not authenticator.use_code(user, code):
        user_login_failed.send(__name__, credentials={"username": user.username}, request=attempt)
        raise _refusal(attempt, user.username, _("This code is wrong, or was used already."))


def locked_names() -> set[str]:
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME)
    counts = recent.order_by().values("username").annotate(failures=Sum("failures_since_start"))
    return {str(count["username"]) for count in counts.filter(failures__gte=settings.AXES_FAILURE_LIMIT)}


def clear(user: User) -> None:
    AxesProxyHandler.reset_attempts(username=user.username)


def account_name(_request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    """What failures are counted under. A name that is nobody's may be a password, so only 16 keyed bits of it are kept.

    Such names lock too, or the lock would tell which accounts exist.
    """
    name = str(User.normalize_username((credentials or {}).get("username") or ""))
    if User.objects.filter(username=name).exists():
        return name
    return f"unknown {keys.sign(keys.Purpose.SIGNING, f'name:{name}'.encode())[:2].hex()}"


def by_account(*_arguments: object) -> list[str]:
    """A ward shares one address."""
    return ["username"]


def _attempt(request: HttpRequest, username: str) -> HttpRequest:
    """The request as axes may see it: it stores the form and the query string of each failure."""
    attempt = copy(request)
    attempt.GET = attempt.POST = QueryDict()
    if not AxesProxyHandler.is_allowed(attempt, {"username": username}):
        raise _locked()
    return attempt


def _refusal(attempt: HttpRequest, username: str, wrong: str) -> ValidationError:
    is_locked = getattr(attempt, "axes_locked_out", False)
    account = User.objects.filter(username=User.normalize_username(username)).first()
    action = "user.locked_out" if is_locked else "user.sign_in_failed"
    audit.note(account, action, address=sign_ins.address_of(attempt))
    return _locked() if is_locked else ValidationError(wrong)


def _locked() -> ValidationError:
    message = _("Too many wrong tries. This account is locked for %(minutes)d minutes, or until an admin unlocks it.")
    return ValidationError(message % {"minutes": settings.AXES_COOLOFF_TIME.total_seconds() // 60}, code="locked")
