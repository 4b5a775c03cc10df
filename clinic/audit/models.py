from django.conf import settings
from django.db import models
from django.utils import timezone


class Event(models.Model):
    at = models.DateTimeField()
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    action = models.CharField(max_length=50)
    patient = models.UUIDField(null=True)
    table = models.CharField(max_length=60, blank=True)  # a model's label
    row = models.UUIDField(null=True)
    row_pk = models.BigIntegerField(null=True)
    digest = models.CharField(max_length=80, blank=True)  # of the row's values after a write; empty for a read
    detail = models.JSONField(default=dict)  # codes and counts, never identity or free text
    nonce = models.IntegerField()  # no two events are alike, so a copy of one stands out
    mac = models.CharField(max_length=64)
    seal = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["at", "id"], name="event_at"),
            models.Index(fields=["action", "at", "id"], name="event_action"),
            models.Index(fields=["actor", "at", "id"], name="event_actor"),
            models.Index(fields=["actor", "action", "at", "id"], name="event_actor_action"),
            models.Index(fields=["patient", "at"], name="event_patient"),
            models.Index(fields=["table", "row_pk"], name="event_row"),
            models.Index(fields=["seal", "id"], name="event_seal"),
        ]

    def __str__(self) -> str:
        return self.action

    @property
    def what(self) -> str:
        return self.action.replace(".", " ").replace("_", " ").capitalize()

    @property
    def facts(self) -> list[tuple[str, str]]:
        return [
            (name.replace("_", " "), ", ".join(map(str, value)) if isinstance(value, list) else str(value))
            for name, value in sorted(self.detail.items())
        ]


class Seal(models.Model):
    """Closes a batch of events, and is chained to the seal before it."""

    number = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    runs = models.JSONField()  # the events' ids, as [first, last] pairs
    content = models.CharField(max_length=64)  # a hash of their MACs
    chain = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.number}:{self.chain}"

    @property
    def event_ids(self) -> list[int]:
        return [pk for first, last in self.runs for pk in range(first, last + 1)]


class Verification(models.Model):
    at = models.DateTimeField(default=timezone.now)
    seconds = models.FloatField(default=0)
    rows = models.BigIntegerField(default=0)
    events = models.BigIntegerField(default=0)
    seal = models.CharField(max_length=90, blank=True)  # the latest
    tail_checked = models.BooleanField(default=False)  # against a seal from outside the database
    problems = models.BigIntegerField(default=0)
    findings = models.JSONField(default=list)  # the first of them, in words

    def __str__(self) -> str:
        return f"{self.at:%Y-%m-%d %H:%M}"

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def unlisted(self) -> int:
        return self.problems - len(self.findings)
