"""Uploads, profiles and reports may all quote a table, so each is encrypted. Only headline figures are not."""

import io
import json
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
from django.db import models
from django.urls import reverse
from django.utils import timezone

from clinic.accounts.models import User
from clinic.crypto import keys
from clinic.crypto.fields import EncryptedText
from clinic.jobs.models import Job
from mlops.ml.stored import Source
from predictions.models import ModelVersion


class Blob(models.Model):
    """Large encrypted bytes, kept apart so that no list loads them."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    sealed = models.BinaryField()

    def __str__(self) -> str:
        return str(self.uuid)

    @classmethod
    def holding(cls, content: bytes) -> Blob:
        blob = cls()
        blob.sealed = keys.encrypt(content, f"lab_blob:{blob.uuid}")
        blob.save()
        return blob

    def read(self) -> bytes:
        return keys.decrypt(bytes(self.sealed), f"lab_blob:{self.uuid}")


class Work(models.Model):
    """Something that an admin asks for and a job completes with a report."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    report_json = EncryptedText(blank=True)
    finished_at = models.DateTimeField(null=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        ordering = ["-pk"]

    @cached_property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(self.report_json or "{}"))


class DataSet(Work):
    """The file never changes. How it is read is frozen too once its report, the profile, is made."""

    name = EncryptedText()
    file = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    sha256 = models.CharField(max_length=64)
    sheet = EncryptedText(blank=True)
    layout_json = EncryptedText(blank=True)
    label = EncryptedText(blank=True)
    positive = EncryptedText(blank=True)
    rows = models.PositiveIntegerField(null=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("lab:data-set", args=[self.uuid])

    def source(self) -> Source:
        return Source(self.file.read(), self.sheet, self.layout, self.label, self.positive, self.created_at.date())

    @property
    def layout(self) -> list[dict[str, Any]]:
        return list(json.loads(self.layout_json or "[]"))


class Run(Work):
    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="runs")
    recipe = models.JSONField()
    seed = models.PositiveIntegerField()
    columns_json = EncryptedText()  # the names to exclude and to put back
    fit = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    held_out = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    auroc = models.FloatField(null=True)
    can_serve = models.BooleanField(default=False)
    version = models.OneToOneField(ModelVersion, models.PROTECT, null=True, related_name="run")

    def __str__(self) -> str:
        return f"{self.recipe['name']} #{self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("lab:run", args=[self.uuid])

    @property
    def columns(self) -> dict[str, list[str]]:
        return dict(json.loads(self.columns_json))

    def held_out_rows(self) -> np.ndarray:
        """Each row's outcome, its risk from the model that never saw it, and its group."""
        assert self.held_out
        return np.asarray(np.load(io.BytesIO(self.held_out.read()))["held_out"])


class Validation(Work):
    """Of a version, or of a run that is none."""

    data_set = models.ForeignKey(DataSet, models.CASCADE, related_name="validations")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="validations")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="validations")
    auroc = models.FloatField(null=True)

    def __str__(self) -> str:
        return str(self.version or self.run)

    def get_absolute_url(self) -> str:
        return reverse("lab:validation", args=[self.uuid])


class Refit(models.Model):
    """A run's fit, made again with other library versions, or why that failed."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="refits")
    libraries = models.CharField(max_length=64)  # a digest of their versions
    fit = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    problem = EncryptedText(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "libraries"], name="one_refit_for_each_upgrade")]

    def __str__(self) -> str:
        return str(self.uuid)
