"""Take an import from upload to columns, preview and commit, or back again."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.crypto import keys
from clinic.jobs import services as jobs
from patients.imports import carried, export_format, running
from patients.imports.models import Import, Upload
from patients.imports.source import LARGEST_UPLOAD, Choices, Source, open_file, read_source
from patients.tables.limits import MEGABYTE, TableError
from patients.tables.table import SeveralSheets, Table

Stage = Import.Stage

_SMALL_FILE = 50_000  # bytes


def visible_to(user: User) -> QuerySet[Import]:
    access.require(user, Permission.RECORD_CARE)
    return Import.objects.filter(facility=user.facility_id).select_related("job", "created_by")


def upload(*, by: User, name: str, content: bytes) -> Import:
    access.require(by, Permission.RECORD_CARE)
    if len(content) > LARGEST_UPLOAD:
        problem = _("The file is larger than %(size)d MB. Split it into smaller files.")
        raise ValidationError({"file": problem % {"size": LARGEST_UPLOAD // MEGABYTE}})
    try:
        is_export = export_format.is_export(open_file(content, Choices()).names)
    except SeveralSheets:
        is_export = False  # the next page asks which
    except TableError as error:
        raise ValidationError({"file": str(error)}) from None
    run = Import(facility=by.facility, created_by=by, file_name=name[:200])
    sealed = keys.encrypt(content, f"upload:{run.uuid}")
    with transaction.atomic():
        run.save()
        Upload.objects.create(run=run, sealed=sealed)
        audit.note(by, "import.uploaded", run=str(run.uuid), size=len(content))
    if is_export:  # it leaves nothing to confirm
        choose(by=by, run=run, choices=Choices())
    return run


def has_upload(run: Import) -> bool:
    return Upload.objects.filter(run=run).exists()


def content_of(run: Import) -> bytes:
    if not (stored := Upload.objects.filter(run=run).first()):
        raise TableError(_("The file is no longer kept. Upload it again: nothing will be doubled."))
    return keys.decrypt(bytes(stored.sealed), f"upload:{run.uuid}")


def table_of(run: Import) -> Table:
    return open_file(content_of(run), Choices.from_json(run.choices_json))


def source_of(run: Import) -> Source:
    return read_source(table_of(run), Choices.from_json(run.choices_json), run.today or run.facility.today())


def choose(*, by: User, run: Import, choices: Choices, confirmed: bool = True) -> None:
    """Keep these answers. Once confirmed, a small file is previewed at once, and any other by a job."""
    preview, choices = "", replace(choices, unusual_confirmed=True)  # so that the preview lists them, to be confirmed
    if confirmed and Upload.objects.alias(size=Length("sealed")).filter(run=run, size__lte=_SMALL_FILE).exists():
        with suppress(TableError):  # which the job will then report
            source = read_source(open_file(content_of(run), choices), choices, by.facility.today())
            preview = running.preview(by, source).to_json()
    with transaction.atomic():
        run = _locked(by, run, Import.DRAFT, may_be_running=True)
        if run.job:
            jobs.cancel(run.job)
        run.choices_json, run.preview_json = choices.to_json(), preview
        run.stage = Stage.PREVIEW if confirmed else Stage.COLUMNS
        run.job = jobs.enqueue("import_preview", by=by) if confirmed and not preview else None
        run.save()


@transaction.atomic
def commit(*, by: User, run: Import, confirm_unusual: bool = False) -> None:
    """Start the import that was previewed, or carry on with one that was stopped."""
    run = _locked(by, run, (Stage.PREVIEW, Stage.IMPORTING))
    if not (run.preview_json or run.stage == Stage.IMPORTING) or not has_upload(run):
        raise ValidationError(_("This import cannot be started. Check its columns, or upload the file again."))
    if run.stage == Stage.PREVIEW:
        run.choices_json = replace(Choices.from_json(run.choices_json), unusual_confirmed=confirm_unusual).to_json()
    run.job = jobs.enqueue("import", by=by)
    _begin(by, run)


@transaction.atomic
def begin_command(*, by: User, file: Path, digest: bytes, choices: Choices) -> Import:
    """For the command line, which reads the file itself. The same command again resumes an unfinished import."""
    mark = keys.sign(keys.Purpose.SEARCH, digest + choices.to_json().encode()).hex()
    run = visible_to(by).filter(digest=mark, stage=Stage.IMPORTING).first()
    run = run or Import(facility=by.facility, created_by=by, file_name=file.name, digest=mark)
    _begin(by, run)
    return run


@transaction.atomic
def undo(*, by: User, run: Import) -> None:
    run = _locked(by, run, (Stage.IMPORTING, Stage.DONE, Stage.UNDOING))
    if run.counts.get("decisions") and not carried.may_carry(by):
        raise ValidationError(_("This import holds diagnoses or other decisions, so only a doctor can undo it."))
    run.stage, run.undo_began_at = Stage.UNDOING, run.undo_began_at or timezone.now()
    run.job = jobs.enqueue("import_undo", by=by)
    run.save()
    Upload.objects.filter(run=run).delete()
    audit.note(by, "import.undo_started", run=str(run.uuid))


@transaction.atomic
def discard(*, by: User, run: Import) -> None:
    run = _locked(by, run, Import.DRAFT, may_be_running=True)
    if run.job:
        jobs.cancel(run.job)
    audit.note(by, "import.discarded", run=str(run.uuid))
    run.delete()


def _locked(by: User, run: Import, stages: Iterable[str], *, may_be_running: bool = False) -> Import:
    if run.facility_id != by.facility_id:
        raise PermissionDenied
    found = visible_to(by).select_for_update(of=["self"]).filter(pk=run.pk, stage__in=stages).first()
    if not found or (found.is_running and not may_be_running):
        raise ValidationError(_("This import has moved on since the page was opened."))
    return found


def _begin(by: User, run: Import) -> None:
    if run.stage != Stage.IMPORTING:
        run.today, run.last_patient = by.facility.today(), running.last_patient()
    action = "import.resumed" if run.stage == Stage.IMPORTING else "import.started"
    run.stage, run.preview_json = Stage.IMPORTING, ""
    run.save()
    audit.note(by, action, run=str(run.uuid))
