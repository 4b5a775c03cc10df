"""The recovery key. Its secret half is shown once and never stored."""

import re

from django.db import connection, transaction
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _
from pyrage import IdentityError, x25519

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.crypto import keys
from clinic.operations import OperatorProblem, schema
from clinic.operations.models import RecoveryKey

PREFIX = "AGE-SECRET-KEY-1"
_LOOK_ALIKES = str.maketrans("OIB1", "0L8L")  # the key's alphabet has none of the first four


def generate() -> tuple[str, str]:
    """The secret half and the public half."""
    identity = x25519.Identity.generate()
    return str(identity), str(identity.to_public())


@transaction.atomic
def adopt(*, by: User | None, public: str) -> RecoveryKey:
    """Later backups are encrypted to this key."""
    if by:
        access.require(by, Permission.MANAGE_SYSTEM)
    key = RecoveryKey.objects.create(public=public, mac="")
    key.mac = _mac(key)
    key.save()
    if by or not schema.is_behind():  # an upgrade may be waiting for this key, with the trail in its old shape
        audit.note(by, "recovery_key.made", key=str(key))
    return key


def current() -> RecoveryKey | None:
    return RecoveryKey.objects.order_by("pk").last()


def recipient() -> x25519.Recipient:
    has_table = RecoveryKey._meta.db_table in connection.introspection.table_names()
    if not (key := has_table and current()):
        raise OperatorProblem(
            _("There is no recovery key to encrypt a backup to. Run `diascreen recovery-key` and print what it gives.")
        )
    if not constant_time_compare(key.mac, _mac(key)):
        raise OperatorProblem(_("The recovery key was changed outside DiaScreen. Make a new one."))
    return x25519.Recipient.from_str(key.public)


def tidy(typed: str) -> str:
    """Part of a key as someone copied it from paper."""
    return re.sub(r"[\W_]", "", typed).upper().translate(_LOOK_ALIKES)


def parse(typed: str) -> x25519.Identity:
    try:
        return x25519.Identity.from_str(PREFIX + tidy(typed).rpartition(tidy(PREFIX))[2])
    except IdentityError:
        raise OperatorProblem(
            f"That is not a recovery key: a character is wrong or missing. It is {PREFIX} and then 58 more."
        ) from None


def _mac(key: RecoveryKey) -> str:
    # With its number, so that a retired key cannot be copied to the end.
    return keys.sign(keys.Purpose.SIGNING, f"recovery key {key.pk} {key.public}".encode()).hex()
