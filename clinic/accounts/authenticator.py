"""Codes from an authenticator app, and the recovery codes that stand in for a lost phone."""

import base64
import re
import secrets
from urllib.parse import quote

from django.db import transaction
from django_otp.oath import TOTP

from clinic.accounts.models import User
from clinic.audit import services as audit
from clinic.crypto import keys

RECOVERY_CODES = 10
# A PC without the internet keeps poor time. Its error is learned at set-up, and followed from code to code.
_STEPS_AT_SET_UP, _STEPS_LATER = 20, 1
_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def address(user: User, secret: str) -> str:
    """What the app reads from the QR code."""
    return f"otpauth://totp/DiaScreen:{quote(user.username)}?secret={secret}&issuer=DiaScreen"


def adopt(user: User, secret: str, code: str) -> bool:
    """Gives the user this secret, unsaved, if the code shows that their app has it."""
    if not (matched := _match(TOTP(base64.b32decode(secret)), code, _STEPS_AT_SET_UP)):
        return False
    user.authenticator_secret, user.code_step, user.code_drift = secret, matched.t(), matched.drift
    return True


def new_recovery_codes(user: User) -> list[str]:
    """Gives the user their hashes, unsaved."""
    codes = ["".join(secrets.choice(_UNMISTAKABLE) for _ in range(10)) for _ in range(RECOVERY_CODES)]
    user.recovery_codes = [_hash(user, code) for code in codes]
    return [f"{code[:5]}-{code[5:]}" for code in codes]


@transaction.atomic
def use_code(user: User, code: str) -> bool:
    """Either kind of code works once."""
    user = User.objects.select_for_update(of=["self"], no_key=True).get(pk=user.pk)
    if not user.has_authenticator:
        return False
    generator = TOTP(base64.b32decode(user.authenticator_secret), drift=user.code_drift)
    if matched := _match(generator, code, _STEPS_LATER, after=user.code_step):
        user.code_step, user.code_drift = matched.t(), matched.drift
    elif (used := _hash(user, code)) in user.recovery_codes:
        user.recovery_codes.remove(used)
        audit.record(user, "user.recovery_code_used", [user], left=len(user.recovery_codes))
    else:
        return False
    user.save(update_fields=["code_step", "code_drift", "recovery_codes"])
    return True


def _match(generator: TOTP, code: str, steps: int, after: int = 0) -> TOTP | None:
    generator.time = generator.time  # one moment for the check and for the step that is then stored
    digits = _plain(code)
    return generator if re.fullmatch(r"\d{6}", digits) and generator.verify(int(digits), steps, after + 1) else None


def _hash(user: User, code: str) -> str:
    return keys.sign(keys.Purpose.SIGNING, f"recovery:{user.uuid}:{_plain(code)}".encode()).hex()


def _plain(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()
