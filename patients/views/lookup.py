"""Find what a page is about, among the patients that the user may see. Opening it is audited."""

from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404

from clinic.accounts.access import Request
from clinic.audit import services as audit
from patients.models import ClinicalRow, Measured, Patient


def patient(request: Request, uuid: UUID) -> Patient:
    """An address from before a merge leads to the record that was kept."""
    visible = Patient.objects.visible_to(request.user).select_related("facility")
    found = get_object_or_404(visible, uuid=uuid)
    if found.merged_into_id:
        found = get_object_or_404(visible, pk=found.merged_into_id)
    _note_opened(request, found)
    return found


def row[Row: ClinicalRow](request: Request, model: type[Row], uuid: UUID) -> Row:
    found: Row = get_object_or_404(
        model.objects.visible_to(request.user).select_related("patient__facility"), uuid=uuid
    )
    _note_opened(request, found.patient)
    return found


def revisions[Entry: Measured](request: Request, model: type[Entry], origin: UUID) -> list[Entry]:
    """A visit or result and those that it corrected, newest first."""
    rows = model.objects.visible_to(request.user).filter(origin=origin).order_by("-pk")
    found: list[Entry] = list(rows.select_related("patient__facility", "entered_by", "retired_by"))
    if not found:
        raise Http404
    _note_opened(request, found[0].patient)
    return found


def _note_opened(request: Request, opened: Patient) -> None:
    # A part that polls, or a form that is sent back, was as a rule audited a moment ago with its page.
    note = audit.note if request.method == "GET" and not request.htmx else audit.note_unless_recent
    note(request.user, "chart.opened", opened.uuid, page=getattr(request.resolver_match, "url_name", ""))
