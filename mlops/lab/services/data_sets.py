"""Upload a table, say how it is read, and freeze it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.jobs import services as jobs
from mlops.lab.models import Blob, DataSet, Refit, Validation
from mlops.ml.data import CannotTrain
from mlops.ml.limits import LARGEST_FILE, LIMITS, require_enough_rows
from patients.tables.layout import Layout
from patients.tables.limits import MEGABYTE, TableError
from patients.tables.table import Table, open_table


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except (CannotTrain, TableError) as refusal:
        raise ValidationError(str(refusal)) from refusal


def too_large() -> ValidationError:
    message = _("The file is larger than %(most)d MB. Compress it with gzip, or use a sample of its rows.")
    return ValidationError(message % {"most": LARGEST_FILE // MEGABYTE})


def upload(*, by: User | None, name: str, content: bytes, sheet: str = "") -> DataSet:
    """A draft, which `confirm` completes. `by` is None for the system."""
    require_manager(by)
    if len(content) > LARGEST_FILE:
        raise too_large()
    with refusals_as_errors():
        table = open_table(content, sheet=sheet or None, limits=LIMITS)
        require_enough_rows(sum(map(len, table.chunks())))
    with transaction.atomic():
        data_set = DataSet.objects.create(
            name=name[:120],
            file=Blob.holding(content),
            sha256=hashlib.sha256(content).hexdigest(),
            sheet=table.sheet or "",
            created_by=by,
        )
        audit.note(by, "lab.uploaded", data_set=str(data_set.uuid), sha256=data_set.sha256)
    return data_set


def table_of(data_set: DataSet) -> Table:
    return open_table(data_set.file.read(), sheet=data_set.sheet or None)


def is_draft(data_set: DataSet) -> bool:
    return not data_set.finished_at and (data_set.job is None or data_set.job.is_finished)


@transaction.atomic
def confirm(*, by: User | None, data_set: DataSet, layout: Layout, label: str, positive: str = "") -> None:
    """Starts the job that profiles it. Should that fail, it is a draft again."""
    require_manager(by)
    if not is_draft(DataSet.objects.select_for_update().get(pk=data_set.pk)):
        raise ValidationError(_("This data set is frozen. To read it in another way, make a copy."))
    data_set.layout_json = json.dumps(Layout([replace(column, examples=[]) for column in layout.columns]).to_json())
    data_set.label, data_set.positive = label, positive
    data_set.job = jobs.enqueue("lab.profile", {"id": data_set.pk}, by=by)
    data_set.save()
    audit.note(by, "lab.frozen", data_set=str(data_set.uuid))


def copy(*, by: User, data_set: DataSet) -> DataSet:
    """The same file as a new draft, for another outcome or other units."""
    name = _("%(name)s (copy)") % {"name": data_set.name}
    return upload(by=by, name=name, content=data_set.file.read(), sheet=data_set.sheet)


@transaction.atomic
def delete(*, by: User, data_set: DataSet) -> None:
    """With its runs and their models."""
    require_manager(by)
    runs = list(data_set.runs.select_for_update())
    if reason := why_kept(data_set):
        raise ValidationError(reason)
    validations = [*data_set.validations.all(), *Validation.objects.filter(run__in=runs)]
    for work in (data_set, *runs, *validations):
        if work.job:
            jobs.cancel(work.job)
    blobs = [data_set.file_id, *(run.fit_id for run in runs), *(run.held_out_id for run in runs)]
    blobs += Refit.objects.filter(run__in=runs).values_list("fit_id", flat=True)
    audit.note(by, "lab.deleted", data_set=str(data_set.uuid))
    data_set.delete()
    Blob.objects.filter(pk__in=filter(None, blobs)).only("pk").delete()


def why_kept(data_set: DataSet) -> str:
    is_needed = data_set.runs.exclude(version=None).exists()
    return _("A model version was trained on this data set, so it must be kept.") if is_needed else ""


def require_manager(by: User | None) -> None:
    if by:
        access.require(by, Permission.MANAGE_MODELS)


def require_frozen(data_set: DataSet) -> None:
    if not data_set.finished_at:
        raise ValidationError(_("This data set is not ready. Confirm its columns and wait for its profile."))
