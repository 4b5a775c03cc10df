"""In whose name a command reads or writes patients' records."""

import argparse
from typing import TYPE_CHECKING

from clinic.cli import CommandFailed

if TYPE_CHECKING:
    from clinic.accounts.models import Facility, User


def add_actor_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--facility", metavar="NAME", help="needed where there are several")
    group.add_argument("--user", metavar="NAME", help="act as this nurse or doctor, in their facility")


def actor(arguments: argparse.Namespace) -> User:
    from clinic.accounts.models import User
    from clinic.accounts.permissions import Permission
    from clinic.accounts.services import command_line_user

    if not arguments.user:
        return command_line_user(facility_named(arguments.facility))
    user = User.objects.people().filter(username=User.normalize_username(arguments.user)).first()
    if not (user and user.can(Permission.RECORD_CARE)):
        raise CommandFailed(f"There is no active nurse or doctor called {arguments.user}.")
    return user


def facility_named(name: str | None) -> Facility:
    from clinic.accounts.models import Facility
    from clinic.accounts.services import first_facility

    facilities = list(Facility.objects.all()) or [first_facility()]
    chosen = [facility for facility in facilities if name is None or facility.name.casefold() == name.casefold()]
    if len(chosen) != 1:
        raise CommandFailed(f"Choose --facility from: {', '.join(map(str, facilities))}.")
    return chosen[0]
