"""Let an admin back in who is locked out, or has lost their password or phone.

It prints a password that must be changed at first use, removes their authenticator and ends their sign-ins.
"""

import argparse

from clinic.cli import CommandFailed, _django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the admin's user name; needed where there are several")


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic()
    from clinic.accounts import services
    from clinic.accounts.models import User
    from clinic.accounts.permissions import Role

    admins = {user.username: user for user in User.objects.people() if Role.ADMIN in user.roles}
    if not admins:
        raise CommandFailed("This clinic has no admin yet. Open it in a browser, or run `diascreen adduser`.")
    only = next(iter(admins)) if len(admins) == 1 else ""
    if not (admin := admins.get(User.normalize_username(arguments.name or only))):
        raise CommandFailed(f"Name one of the admins: {', '.join(admins)}.")
    print(f"Sign in as {admin.username} with this password, then choose your own: {services.recover_admin(admin)}")
