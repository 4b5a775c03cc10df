"""Start, keep alive, lock and end a browser's sign-in."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from clinic import prepared
from clinic.accounts.models import SignIn, User
from clinic.accounts.models.sign_in import LONGEST_UNLOCKED, ended_before
from clinic.audit import services as audit

_SESSION_KEY = "sign_in"
# In this order, since browsers also claim to be the ones after them.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = {name: name for name in ("Android", "iPhone", "iPad", "Windows", "Mac", "Linux")}


@transaction.atomic
def on_sign_in(request: HttpRequest, user: User, **_: Any) -> None:
    user.sign_ins.exclude(pk__in=user.sign_ins.current()).delete()
    if earlier := of(request):
        earlier.delete()
    sign_in = SignIn.objects.create(
        user=user, locks_at=timezone.now() + settings.IDLE_LOCK, address=address_of(request), browser=_browser(request)
    )
    request.session[_SESSION_KEY] = str(sign_in.uuid)
    audit.note(user, "user.signed_in", address=sign_in.address)


@transaction.atomic
def on_sign_out(request: HttpRequest, **_: Any) -> None:
    if sign_in := of(request):
        sign_in.delete()
        audit.note(sign_in.user, "user.signed_out")


def of(request: HttpRequest) -> SignIn | None:
    uuid = request.session.get(_SESSION_KEY)
    found = prepared.rows(SignIn, "uuid", [UUID(uuid).hex] if uuid else [])
    return found[0] if found and found[0].locks_at > ended_before() else None


def keep_alive(sign_in: SignIn) -> None:
    """Not for ever, or a stolen cookie would be. The screen then locks, which loses nothing that was typed."""
    locks_at = min(timezone.now() + settings.IDLE_LOCK, sign_in.password_at + LONGEST_UNLOCKED)
    if locks_at - sign_in.locks_at > settings.IDLE_LOCK / 10:  # not a write for every page
        # Conditional, so that a request under way does not undo "Lock the screen".
        _move(sign_in, locks_at, locks_at__gt=timezone.now())


def lock(sign_in: SignIn) -> None:
    if not sign_in.is_locked:
        _move(sign_in, timezone.now() - timedelta(minutes=1))  # also for a web host whose clock is behind


def unlock(request: HttpRequest, sign_in: SignIn) -> None:
    sign_in.password_at, sign_in.locks_at = timezone.now(), timezone.now() + settings.IDLE_LOCK
    SignIn.objects.filter(pk=sign_in.pk).update(password_at=sign_in.password_at, locks_at=sign_in.locks_at)
    request.session.modified = True  # signs the cookie afresh


@transaction.atomic
def end(*, by: User, sign_in: SignIn) -> None:
    sign_in.delete()
    audit.note(by, "user.sign_in_ended", address=sign_in.address)


def address_of(request: HttpRequest) -> str:
    """To show, never to decide by."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.PUBLIC_HOSTS else ""
    return str(forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", ""))[:45]


def _move(sign_in: SignIn, locks_at: datetime, /, **condition: datetime) -> None:
    if SignIn.objects.filter(pk=sign_in.pk, **condition).update(locks_at=locks_at):
        sign_in.locks_at = locks_at


def _browser(request: HttpRequest) -> str:
    agent = request.META.get("HTTP_USER_AGENT", "")
    found = (next((name for mark, name in known.items() if mark in agent), "") for known in (_BROWSERS, _SYSTEMS))
    return ", ".join(filter(None, found))
