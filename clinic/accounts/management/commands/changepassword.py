import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from clinic.accounts import services
from clinic.accounts.models import User
from clinic.audit import services as audit


class Command(changepassword.Command):
    """Django's command, with the audit event without which `verify` would report the change."""

    def handle(self, *args: Any, **options: Any) -> Any:
        options["username"] = User.normalize_username(options["username"] or getpass.getuser())
        message = super().handle(*args, **options)
        user = User.objects.get(username=options["username"])
        audit.record(None, "user.password_reset", [user])
        services.shut_out(by=None, user=user)
        return message
