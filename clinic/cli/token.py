"""Print a new token, with which a program acts as this user."""

import argparse
import sys

from clinic.cli import CommandFailed, _django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a user name")
    parser.add_argument("--label", default="Command line", metavar="TEXT", help="what the token is for")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--days", type=int, help="how long it lasts (default: 90)")
    choice.add_argument("--revoke", action="store_true", help="end all of this user's tokens, and make none")


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic()
    from django.core.exceptions import ValidationError

    from clinic.accounts.models import User
    from clinic.api import tokens

    if not (user := User.objects.people().filter(username=User.normalize_username(arguments.name)).first()):
        raise CommandFailed(f"There is no user {arguments.name}. Add one with `diascreen adduser`.")
    if arguments.revoke:
        working = list(tokens.of(user))
        tokens.revoke(by=None, tokens=working)
        print(f"Tokens revoked: {len(working)}", file=sys.stderr)
        return
    days = tokens.DEFAULT_DAYS if arguments.days is None else arguments.days
    try:
        print(tokens.issue(by=None, user=user, name=arguments.label, days=days))
    except ValidationError as error:
        raise CommandFailed(" ".join(error.messages)) from None
