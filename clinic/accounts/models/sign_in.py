from datetime import datetime, timedelta
from typing import Self
from uuid import uuid4

from django.db import models
from django.utils import timezone

from clinic.accounts.models.user import User

LONGEST_UNLOCKED = timedelta(days=7)
ENDS_AFTER_LOCK = timedelta(hours=12)


def ended_before() -> datetime:
    """A sign-in that locked before this can no longer be unlocked."""
    return timezone.now() - ENDS_AFTER_LOCK


class SignInQuerySet(models.QuerySet["SignIn"]):
    def current(self) -> Self:
        return self.filter(locks_at__gt=ended_before())


class SignIn(models.Model):
    """One browser's sign-in. Its cookie is signed, so this row can end it but cannot stand in for it."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="sign_ins")
    started_at = models.DateTimeField(default=timezone.now)
    password_at = models.DateTimeField(default=timezone.now)  # when it was last typed here
    locks_at = models.DateTimeField()
    address = models.CharField(max_length=45, blank=True)
    browser = models.CharField(max_length=40, blank=True)

    objects = SignInQuerySet.as_manager()

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def seconds_left(self) -> float:
        return max(0, (self.locks_at - timezone.now()).total_seconds())

    @property
    def is_locked(self) -> bool:
        return not self.seconds_left
