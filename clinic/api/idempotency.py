"""A write that is sent again with the same Idempotency-Key is done once."""

from collections.abc import Callable
from uuid import UUID

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from clinic.api.errors import Refused
from clinic.api.models import Answer
from clinic.crypto import keys

HEADER = "Idempotency-Key"
LONGEST_KEY = 255


def once(request: Request, body: bytes, write: Callable[[], UUID]) -> tuple[UUID, bool]:
    """Inside the write's transaction, so a refused request uses no key up. Also says whether this was a repeat."""
    if not (key := request.headers.get(HEADER)):
        return write(), False
    if len(key) > LONGEST_KEY:
        raise ValidationError({HEADER: _("At most %(limit)d characters fit here.") % {"limit": LONGEST_KEY}})
    sent = _hash(request.method, request.path, body)
    # A twin that arrives now waits at this row until the first has committed.
    answer, is_first = Answer.objects.get_or_create(key=_hash(request.user.pk, key), defaults={"request": sent})
    if answer.request != sent:
        raise Refused(422, _("This Idempotency-Key was used for a different request."), "key_reused")
    if not answer.row:
        answer.row = write()
        answer.save(update_fields=["row"])
    return answer.row, not is_first


def _hash(*parts: object) -> str:
    return keys.sign(keys.Purpose.SIGNING, ascii(("idempotency", *parts)).encode()).hex()
