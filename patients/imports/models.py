from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility, User
from clinic.crypto.fields import EncryptedText
from clinic.jobs.models import Job


class Import(models.Model):
    class Stage(models.TextChoices):
        COLUMNS = "columns", _("Columns to confirm")
        PREVIEW = "preview", _("Not imported yet")
        IMPORTING = "importing", _("Unfinished")
        DONE = "done", _("Imported")
        UNDOING = "undoing", _("Being undone")
        UNDONE = "undone", _("Undone")

    DRAFT = (Stage.COLUMNS, Stage.PREVIEW)

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    stage = models.CharField(max_length=9, choices=Stage, default=Stage.COLUMNS)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")  # none on the command line
    file_name = EncryptedText(blank=True)
    digest = models.CharField(max_length=64, blank=True)  # keyed, of a command's file and options, to resume it
    choices_json = EncryptedText(blank=True)
    preview_json = EncryptedText(blank=True)
    # Fixed at the start, so that a resumed import reads and orders the file as before.
    today = models.DateField(null=True)
    last_patient = models.BigIntegerField(default=0)
    people_done = models.PositiveIntegerField(default=0)
    counts = models.JSONField(default=dict)
    undo_began_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.uuid)

    def get_absolute_url(self) -> str:
        return reverse("imports:detail", args=[self.uuid])

    @property
    def title(self) -> str:
        return self.file_name or str(_("A file whose name was erased"))

    @property
    def is_draft(self) -> bool:
        return self.stage in self.DRAFT

    @property
    def is_running(self) -> bool:
        return self.job is not None and not self.job.is_finished

    @property
    def key_prefix(self) -> str:
        """Begins the source key of each visit and result that it wrote, and of their corrections."""
        return f"import:{self.uuid.hex}:"


class Upload(models.Model):
    """The file, encrypted, until it has been imported."""

    run = models.OneToOneField(Import, models.CASCADE, related_name="+")
    sealed = models.BinaryField()

    def __str__(self) -> str:
        return str(self.pk)


class Batch(models.Model):
    """What one transaction of an import wrote."""

    uuid = models.UUIDField(default=uuid4, editable=False)
    run = models.ForeignKey(Import, models.CASCADE, related_name="batches")
    began_at = models.DateTimeField()
    written = models.JSONField()  # model label -> primary keys
    report_json = EncryptedText(blank=True)  # refused rows, dangers and unusual values, which name people

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return str(self.uuid)
