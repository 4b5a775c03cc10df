"""Issue, list, check and revoke bearer tokens."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic import prepared
from clinic.accounts import access
from clinic.accounts.models import Facility, User
from clinic.accounts.models.user import WITH_FACILITY
from clinic.accounts.permissions import Permission
from clinic.api.models import Token
from clinic.audit import services as audit

DEFAULT_DAYS = 90
MOST_DAYS = 365
_PREFIX = "dia_"  # lets people and secret scanners tell what a leaked token is
_BY_DIGEST = f"{WITH_FACILITY} JOIN api_token ON api_token.user_id = accounts_user.id WHERE api_token.digest = %s"


@transaction.atomic
def issue(*, by: User | None, user: User, name: str, days: int = DEFAULT_DAYS) -> str:
    """The secret, which cannot be shown again. `by` is the user, or None for the command line."""
    if by not in (None, user):
        raise ValueError("Nobody may make a token for someone else.")
    if not 1 <= days <= MOST_DAYS:
        raise ValidationError({"days": _("A token lasts from 1 to %(most)d days.") % {"most": MOST_DAYS}})
    # Locked, so that a token made during a deactivation cannot outlive it.
    if not User.objects.select_for_update(of=["self"], no_key=True).get(pk=user.pk).is_active:
        raise ValidationError(_("This user is deactivated."))
    secret = _PREFIX + secrets.token_urlsafe(32)
    expires_at = timezone.now() + timedelta(days=days)
    token = Token.objects.create(user=user, name=name, digest=_digest(secret), expires_at=expires_at)
    audit.record(by, "token.issued", [token])
    return secret


def of(user: User) -> QuerySet[Token]:
    """The tokens that still work, newest first."""
    return user.tokens.filter(revoked_at=None, expires_at__gt=timezone.now()).order_by("-pk")


def check(secret: str, also_reads: str = "NULL") -> Token | None:
    """The working token with this secret, with its user and their facility. `also_reads` is SQL for one value."""
    if not (found := prepared.joined_row(_BY_DIGEST, [_digest(secret)], Token, User, Facility, also=also_reads)):
        return None
    token: Token = found[0]
    token.user, token.user.facility, token.also_read = found[1:]
    now = timezone.now()
    if token.revoked_at or token.expires_at <= now or not token.user.is_active:
        return None
    today = token.user.facility.date_of(now)
    if token.last_used_on != today:
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    return token


@transaction.atomic
def revoke(*, by: User | None, tokens: Iterable[Token]) -> None:
    """`by` is their user, an admin, or None for the system."""
    for token in tokens:
        if by and by.pk != token.user_id:
            access.require(by, Permission.MANAGE_USERS)
        token.revoked_at = timezone.now()
        if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=token.revoked_at):
            audit.record(by, "token.revoked", [token])


def _digest(secret: str) -> str:
    # The secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
