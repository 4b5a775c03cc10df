from collections.abc import Callable, Iterable, Sequence
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.web.forms import form_page, posted, submit
from patients.imports import carried, exporting, running, services, template, undoing
from patients.imports.forms import ColumnsForm, ExportForm, SheetForm, UploadForm
from patients.imports.models import Import
from patients.imports.source import Choices
from patients.tables import writing
from patients.tables.limits import EXCEL_DOWNLOAD_ROWS, TableError
from patients.tables.table import SeveralSheets

_SHOWN = 50
_FORMATS = {
    "csv": ("text/csv; charset=utf-8", writing.csv_bytes),
    "xlsx": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", writing.excel_bytes),
}


@requires(Permission.RECORD_CARE)
def start(request: Request) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    # Not through `submit`, whose transaction would hold up every other writer while a large file is opened.
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            return redirect(services.upload(by=request.user, name=file.name, content=file.read()))
        except ValidationError as error:
            form.add_error(None, error)
    earlier = Paginator(services.visible_to(request.user).defer("preview_json"), 20).get_page(request.GET.get("page"))
    return form_page(request, form, title=_("Import"), template="imports/start.html", page=earlier)


@requires(Permission.RECORD_CARE)
def blank_register(request: Request, suffix: str) -> HttpResponseBase:
    return _download("register", suffix, template.headers(request.user.facility), [])


@requires(Permission.RECORD_CARE)
def columns(request: Request, run: UUID) -> HttpResponse:
    found = _get(request, run)
    if not found.is_draft:
        return redirect(found)
    earlier = Choices.from_json(found.choices_json)
    try:
        form = ColumnsForm(posted(request), services.table_of(found), earlier, found.facility.today())
    except SeveralSheets as several:
        return _choose_sheet(request, found, several.sheets)
    except TableError as error:
        return render(request, "imports/unreadable.html", {"run": found, "problem": error})
    if form.is_valid():
        return _then(request, found, lambda: services.choose(by=request.user, run=found, choices=form.choices))
    audit.note(request.user, "import.viewed", run=str(found.uuid))
    return form_page(request, form, title=_("Check the columns"), template="imports/columns.html", run=found)


def _choose_sheet(request: Request, run: Import, sheets: list[str]) -> HttpResponse:
    form = SheetForm(posted(request), sheets)
    if form.is_valid():
        choices = Choices(sheet=form.cleaned_data["sheet"])
        return _then(request, run, lambda: services.choose(by=request.user, run=run, choices=choices, confirmed=False))
    lead = _("Several sheets hold a table. Import them one at a time.")
    return form_page(
        request,
        form,
        title=_("Choose a sheet"),
        lead=lead,
        button=_("Continue"),
        template="imports/sheet.html",
        run=run,
    )


@requires(Permission.RECORD_CARE)
def detail(request: Request, run: UUID) -> HttpResponse:
    found = _get(request, run)
    if found.stage == Import.Stage.COLUMNS:
        return redirect("imports:columns", run)
    outcome = running.outcome_of(found)
    audit.note(request.user, "import.viewed", run=str(found.uuid))
    context = {
        "run": found,
        "outcome": outcome,
        "rejected": outcome.rejected[:_SHOWN],
        "unusual": outcome.unusual[: 10 * _SHOWN],
        "dangers": outcome.dangers[: 10 * _SHOWN],
        "kept": undoing.kept_patients(found) if found.stage == Import.Stage.UNDONE else [],
        "can_resume": found.stage == Import.Stage.IMPORTING and services.has_upload(found),
    }
    return render(request, "imports/detail.html", context)


@requires(Permission.RECORD_CARE)
@require_POST
def commit(request: Request, run: UUID) -> HttpResponse:
    found, confirmed = _get(request, run), "leave_out_unusual" not in request.POST
    return _then(request, found, lambda: services.commit(by=request.user, run=found, confirm_unusual=confirmed))


@requires(Permission.RECORD_CARE)
@require_POST
def discard(request: Request, run: UUID) -> HttpResponse:
    found = _get(request, run)
    return _then(request, found, lambda: services.discard(by=request.user, run=found), "imports:start")


@requires(Permission.RECORD_CARE)
def undo(request: Request, run: UUID) -> HttpResponse:
    found, form = _get(request, run), forms.Form(posted(request))

    def begin() -> str:
        services.undo(by=request.user, run=found)
        return found.get_absolute_url()

    return submit(request, form, begin) or form_page(
        request,
        form,
        title=_("Undo this import?"),
        template="imports/undo.html",
        run=found,
        button=_("Undo the import"),
    )


@requires(Permission.RECORD_CARE)
def refused_rows(request: Request, run: UUID, suffix: str) -> HttpResponseBase:
    outcome = running.outcome_of(_get(request, run))
    rows = outcome.rejected_table()
    if len(outcome.rejected) > EXCEL_DOWNLOAD_ROWS:
        suffix = "csv"  # which Excel opens too
    audit.note(request.user, "import.refused_rows_downloaded", run=str(run))
    return _download("refused-rows", suffix, next(rows), rows)


@requires(Permission.VIEW_PATIENTS)
def export(request: Request) -> HttpResponseBase:
    form = ExportForm(posted(request))
    if form.is_valid():
        contents, suffix = form.cleaned_data["contents"], form.cleaned_data["format"]
        try:
            most = EXCEL_DOWNLOAD_ROWS if suffix == "xlsx" else None
            table = exporting.export(by=request.user, contents=contents, excel_rows=most)
            return _download(f"diascreen-{contents}-{request.user.facility.today()}", suffix, table.headers, table.rows)
        except ValidationError as error:
            form.add_error("format", error)
    carries = carried.may_carry(request.user)
    return form_page(request, form, title=_("Export"), template="imports/export.html", carries=carries)


def _get(request: Request, run: UUID) -> Import:
    return get_object_or_404(services.visible_to(request.user), uuid=run)


def _then(request: Request, run: Import, step: Callable[[], object], to: str = "") -> HttpResponse:
    """Each step checks the import's stage under a lock, so a second press of its button does nothing."""
    try:
        step()
    except ValidationError as error:
        messages.warning(request, " ".join(error.messages))
    return redirect(to or run)


def _download(name: str, suffix: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> StreamingHttpResponse:
    if suffix not in _FORMATS:
        raise Http404
    content_type, write = _FORMATS[suffix]
    disposition = str(content_disposition_header(as_attachment=True, filename=f"{name}.{suffix}"))
    pieces = write(headers, writing.in_blocks(rows, 500))
    return StreamingHttpResponse(pieces, content_type=content_type, headers={"Content-Disposition": disposition})
