"""Add a user, or give one more roles.

At a terminal it asks for a new user's password. Otherwise the user has none, and can use only tokens, unless
--password-stdin reads one.
"""

import argparse
import getpass
import sys
from typing import TYPE_CHECKING

from clinic.cli import CommandFailed, _django
from clinic.cli._actor import facility_named

if TYPE_CHECKING:
    from clinic.accounts.models import User


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the name to sign in with")
    roles = ["nurse", "doctor", "admin"]
    parser.add_argument("--role", action="append", required=True, choices=roles, help="repeat it for several roles")
    parser.add_argument("--full-name", metavar="TEXT", help="as colleagues see it (default: NAME)")
    parser.add_argument("--facility", metavar="NAME", help="needed where there are several")
    parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic(create=True)
    from django.contrib.auth.password_validation import validate_password
    from django.core.exceptions import ValidationError
    from django.db import transaction

    from clinic.accounts.models import User
    from clinic.accounts.permissions import Permission
    from clinic.audit import services as audit

    user = _user(arguments)
    is_new = not user.pk
    user.roles = sorted({*user.roles, *arguments.role})
    try:
        user.full_clean(exclude=["password"])
        if (password := _password(arguments, is_new)) is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise CommandFailed(" ".join(error.messages)) from None
    if is_new or password:
        user.set_password(password)
    with transaction.atomic():
        user.save()
        audit.record(None, "user.added" if is_new else "user.changed", [user], roles=user.roles)
    print(f"{'Added' if is_new else 'Already here:'} {user.username} ({user.role_names}) at {user.facility}.")
    if not user.has_usable_password():
        print("They have no password, so they can use tokens but cannot sign in to the pages.")
    # The first-run page, which would make an admin, closes once there is a user.
    if not any(each.can(Permission.MANAGE_USERS) and each.has_usable_password() for each in User.objects.people()):
        print("No admin can sign in yet. To add one: diascreen adduser NAME --role admin --password-stdin")


def _user(arguments: argparse.Namespace) -> User:
    from clinic.accounts.models import User

    username = User.normalize_username(arguments.name)
    if not (user := User.objects.people().filter(username=username).first()):
        full_name = arguments.full_name or arguments.name
        return User(username=username, full_name=full_name, facility=facility_named(arguments.facility))
    if not user.is_active:
        raise CommandFailed(f"{username} is already a user, and is deactivated.")
    if arguments.facility and facility_named(arguments.facility) != user.facility:
        raise CommandFailed(f"{username} is already a user at {user.facility}.")
    user.full_name = arguments.full_name or user.full_name
    return user


def _password(arguments: argparse.Namespace, is_new: bool) -> str | None:
    if arguments.password_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not (is_new and sys.stdin and sys.stdin.isatty()):
        return None
    password = getpass.getpass("Password (empty for a user who needs only tokens): ")
    if password and password != getpass.getpass("The same again: "):
        raise CommandFailed("The two passwords differ.")
    return password or None
