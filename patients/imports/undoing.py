"""Take an import back, for every patient whose later care does not rest on it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from django.apps import apps
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.jobs.pacing import Pace
from patients.imports import carried
from patients.imports.models import Batch, Import
from patients.imports.outcome import Finding, Outcome
from patients.imports.running import Progress
from patients.models import ClinicalRow, LabOrder, LabResult, Measured, Patient, Source, Visit
from patients.services import changes, measuring
from patients.services.orders import close_order
from patients.services.registration import void_patients


@dataclass
class _Share:
    """What an import wrote for one patient, and is still current."""

    patient: Patient
    is_new: bool = False
    rows: list[ClinicalRow] = field(default_factory=list)
    why_kept: str = ""
    has_other_rows: bool = False


def undo(by: User, run: Import, pace: Pace, progress: Progress = lambda fraction: None) -> None:
    """Safe to repeat: it works from what is still current."""
    batches = list(run.batches.values_list("pk", flat=True))
    kept: dict[str, Finding] = {}
    with pace.running():
        for done, pk in enumerate(batches, start=1):
            shares = _undo_batch(by, run, Batch.objects.defer("report_json").get(pk=pk), pace)
            kept |= {str(share.patient.uuid): _finding(share) for share in shares if share.why_kept}
            progress(done / len(batches))
    with transaction.atomic():
        run.refresh_from_db()
        run.stage, run.counts = Import.Stage.UNDONE, run.counts | {"kept": len(kept)}
        run.preview_json = Outcome(kept=list(kept.values())).to_json()
        run.save()
        run.batches.update(report_json="")
        audit.note(by, "import.undone", run=str(run.uuid), kept=len(kept))


def kept_patients(run: Import) -> list[Finding]:
    return Outcome.from_json(run.preview_json).kept if run.preview_json else []


def _undo_batch(by: User, run: Import, batch: Batch, pace: Pace) -> Iterator[_Share]:
    waiting = _owners(batch)
    while waiting:
        ids = [waiting.popitem() for _ in range(min(len(waiting), max(1, pace.size // 2)))]
        own: defaultdict[str, list[int]] = defaultdict(list)
        for label, row in (row for _patient, rows in ids for row in rows):
            own[label].append(row)
        with pace.turn(2 * len(ids)):
            changes.lock([patient for patient, _rows in ids])
            shares = _shares(by, run, batch, own)
            _take_back(by, [share for share in shares if not share.why_kept])
        yield from shares


def _finding(share: _Share) -> Finding:
    return Finding(0, share.patient.name, share.why_kept, str(share.patient.uuid))


def _owners(batch: Batch) -> dict[int, list[tuple[str, int]]]:
    """A batch's rows, by the patient who has them now."""
    owners = defaultdict(list)
    for label, ids in batch.written.items():
        owner = "pk" if label == Patient._meta.label else "patient"
        for patient, pk in apps.get_model(label).objects.filter(pk__in=ids).values_list(owner, "pk"):
            owners[patient].append((label, pk))
    return owners


def _shares(by: User, run: Import, batch: Batch, own: dict[str, list[int]]) -> list[_Share]:
    new = own.pop(Patient._meta.label, [])
    rows = [row for label, ids in own.items() for row in apps.get_model(label).objects.filter(pk__in=ids)]
    patients = Patient.objects.in_bulk({*new, *(row.patient_id for row in rows)})
    shares = {pk: _Share(patient, is_new=pk in new and not patient.erased_at) for pk, patient in patients.items()}
    for row in rows:
        if not row.retired_at:
            row.patient = patients[row.patient_id]
            shares[row.patient_id].rows.append(row)
    for row in _other_rows(shares, own):
        share = shares[row.patient_id]
        is_automatic = row.entered_by_id is None
        share.has_other_rows |= not is_automatic
        if not is_automatic and row.entered_at >= batch.began_at:
            share.why_kept = share.why_kept or _dependence(run, row)
    visible = set(Patient.objects.visible_to(by).filter(pk__in=shares).values_list("pk", flat=True))
    merged_into = set(Patient.objects.filter(merged_into__in=shares).values_list("merged_into", flat=True))
    for pk, share in shares.items():
        share.has_other_rows |= pk in merged_into
        if pk not in visible:
            share.patient.name, share.why_kept = "", _("Has moved to another facility.")
        elif (share.is_new and not changes.can_edit_details(by, share.patient)) or not all(
            changes.can_retire(by, row) for row in share.rows
        ):
            share.why_kept = _("Belongs to another facility, which alone can withdraw this.")
    return [s for s in shares.values() if (s.rows or s.is_new or s.why_kept) and not s.patient.merged_into_id]


def _other_rows(ids: Collection[int], own: dict[str, list[int]]) -> Iterator[ClinicalRow]:
    models: list[type[ClinicalRow]] = [Visit, LabResult, *map(carried.model_of, carried.KINDS)]
    for model in models:
        rows = model._default_manager.filter(patient__in=list(ids), retired_at=None)
        yield from rows.exclude(pk__in=own.get(model._meta.label, []))


def _dependence(run: Import, later: ClinicalRow) -> str:
    """Why a later row rests on the import, if it does. A later visit stands by itself."""
    if not isinstance(later, Measured):
        return _("A test, review, diagnosis or call has been recorded since.")
    if (later.source_key or "").startswith(run.key_prefix):
        is_correction = (
            type(later)
            ._default_manager.filter(origin=later.origin, pk__lt=later.pk, source_key=later.source_key)
            .exists()
        )
        return _("An imported entry has been corrected since.") if is_correction else ""
    if isinstance(later, LabResult) and later.source != Source.IMPORT:
        return _("A confirmatory result has been entered since.")
    return ""


def _take_back(by: User, shares: list[_Share]) -> None:
    reason = _("The import was undone.")
    rows = [row for share in shares for row in share.rows]
    if decisions := [row for row in rows if not isinstance(row, Measured)]:
        with changes.changing(by, Permission.RECORD_CARE, [row.patient for row in decisions]):
            changes.retire(by, "decision.withdrawn", decisions, reason)
    if measured := [row for row in rows if isinstance(row, Measured)]:
        drawn = LabOrder.objects.current().filter(
            patient__in=[share.patient for share in shares if not share.has_other_rows], entered_by=None
        )
        for order in drawn:  # a random check of a visit that never was
            close_order(by=by, order=order, closure=LabOrder.Closure.CANCELLED, reason=reason)
        measuring.void(by=by, rows=measured, reason=reason)
    if emptied := [share.patient for share in shares if share.is_new and not share.has_other_rows]:
        void_patients(by=by, patients=emptied)
