from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from clinic.crypto.fields import EncryptedText


class Token(models.Model):
    """Lets a program act as its user. Only a hash of the secret is kept."""

    AUDITED = ("user_id", "digest", "expires_at", "revoked_at")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="tokens")
    name = EncryptedText()
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    last_used_on = models.DateField(null=True)

    also_read: object = None  # in the query that checked it

    def __str__(self) -> str:
        return str(self.uuid)


class Answer(models.Model):
    """What a request with an Idempotency-Key made, so that sending it again makes nothing more."""

    key = models.CharField(max_length=64, primary_key=True)  # a keyed hash of the user and their key
    request = models.CharField(max_length=64)  # a keyed hash of the method, path and body
    row = models.UUIDField(null=True)  # a reference, since the answer itself would hold identity
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key
