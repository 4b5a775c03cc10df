import secrets
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts import access, authenticator, lockout
from clinic.accounts.models import Facility, SignIn, User
from clinic.accounts.permissions import Permission, Role
from clinic.api import tokens
from clinic.audit import services as audit

_PROFILE = ("username", "full_name", "roles", "facility", "is_active")
_PASSWORD = ("password", "must_change_password")
_AUTHENTICATOR = ("authenticator_secret", "code_step", "code_drift", "recovery_codes")


@transaction.atomic
def first_facility() -> Facility:
    """Made with defaults if a command needs one before the first run, which then names it."""
    if not (facility := Facility.objects.order_by("pk").first()):
        facility = Facility.objects.create(name="Clinic")
        audit.record(None, "facility.added", [facility])
    return facility


@transaction.atomic
def command_line_user(facility: Facility) -> User:
    if not (user := User.objects.filter(facility=facility, is_command_line=True).first()):
        # The space keeps this name apart from every one that a person can be given.
        user = User(username=f"command line {facility.pk}", full_name=_("Command line"), facility=facility)
        user.roles, user.is_command_line = [Role.NURSE], True
        user.set_unusable_password()
        user.save()
        audit.record(None, "user.added", [user], roles=user.roles)
    return user


@transaction.atomic
def create_admin(*, user: User, password: str | None, facility: Facility) -> User:
    """With no actor: for the first run and the command line."""
    facility.save()
    audit.record(None, "facility.set_up", [facility])
    user.facility = facility
    user.roles = sorted({*user.roles, Role.ADMIN})
    user.set_password(password)
    user.save()
    audit.record(None, "user.added", [user], roles=user.roles)
    return user


@transaction.atomic
def save_user(*, by: User, user: User, first_password: str | None = None) -> User:
    access.require(by, Permission.MANAGE_USERS)
    # Locked, so that two admins cannot remove each other at once.
    others = User.objects.select_for_update(of=["self"], no_key=True).order_by("pk")
    remaining = [other for other in others if other.pk != user.pk] + [user]
    if not any(person.can(Permission.MANAGE_USERS) for person in remaining):
        raise ValidationError(_("This is the only admin. Make someone else an admin first."))
    if first_password is not None:
        user.set_password(first_password)
        user.must_change_password = True
    if not user.pk:
        user.save()
        audit.record(by, "user.added", [user], roles=user.roles)
        return user
    fields = (*_PROFILE, *(_PASSWORD if first_password is not None else ()))
    _change(by, "user.changed", user, fields, roles=user.roles, active=user.is_active)
    if not user.is_active or first_password is not None:
        shut_out(by=by, user=user)
    return user


@transaction.atomic
def set_password(*, by: User, user: User, password: str, keep: SignIn | None = None) -> None:
    """Ends the user's sign-ins, but for `keep`. A reset by someone else also ends their tokens, and works once."""
    _require_self_or_admin(by, user)
    user.set_password(password)
    user.must_change_password = by != user
    _change(by, "user.password_changed" if by == user else "user.password_reset", user, _PASSWORD)
    if by == user:
        _end_sign_ins(user, keep)
    else:
        shut_out(by=by, user=user)
    lockout.clear(user)


def shut_out(*, by: User | None, user: User) -> None:
    """Ends every sign-in and token: whoever had the old password may have made either."""
    _end_sign_ins(user, None)
    tokens.revoke(by=by, tokens=tokens.of(user))


@transaction.atomic
def unlock(*, by: User, user: User) -> None:
    access.require(by, Permission.MANAGE_USERS)
    lockout.clear(user)
    audit.note(by, "user.unlocked", user=user.username)


@transaction.atomic
def save_authenticator(*, user: User, keep: SignIn | None = None) -> list[str]:
    """After `authenticator.adopt`. Returns the recovery codes, which cannot be shown again."""
    codes = authenticator.new_recovery_codes(user)
    _change(user, "user.authenticator_set_up", user, _AUTHENTICATOR)
    _end_sign_ins(user, keep)
    return codes


@transaction.atomic
def renew_recovery_codes(*, user: User) -> list[str]:
    codes = authenticator.new_recovery_codes(user)
    _change(user, "user.recovery_codes_renewed", user, ["recovery_codes"])
    return codes


@transaction.atomic
def remove_authenticator(*, by: User, user: User, keep: SignIn | None = None) -> None:
    _require_self_or_admin(by, user)
    user.authenticator_secret, user.recovery_codes = "", []
    _change(by, "user.authenticator_removed", user, _AUTHENTICATOR)
    _end_sign_ins(user, keep)


@transaction.atomic
def recover_admin(user: User) -> str:
    """With no actor: for the command line. Returns a password that works until its first use."""
    password = "-".join(secrets.token_hex(2) for _group in range(4))
    user.set_password(password)
    user.is_active = user.must_change_password = True
    user.authenticator_secret, user.recovery_codes = "", []
    _change(None, "user.recovered", user, ("is_active", *_PASSWORD, *_AUTHENTICATOR))
    shut_out(by=None, user=user)
    lockout.clear(user)
    return password


@transaction.atomic
def save_facility(*, by: User, facility: Facility) -> Facility:
    access.require(by, Permission.MANAGE_USERS)
    action = "facility.changed" if facility.pk else "facility.added"
    facility.save()
    audit.record(by, action, [facility])
    return facility


def _require_self_or_admin(by: User, user: User) -> None:
    if by != user:
        access.require(by, Permission.MANAGE_USERS)


def _change(by: User | None, action: str, user: User, fields: Sequence[str], **detail: Any) -> None:
    user.save(update_fields=fields)
    user.refresh_from_db()  # someone else may have changed another field, and the event covers them all
    audit.record(by, action, [user], **detail)


def _end_sign_ins(user: User, keep: SignIn | None) -> None:
    user.sign_ins.exclude(pk=keep.pk if keep else 0).delete()
