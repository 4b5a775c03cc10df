from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.jobs.models import Job
from clinic.web.forms import form_page, posted, submit
from mlops.lab import plots
from mlops.lab.forms.data_sets import ColumnsForm, OutcomeForm, UploadForm
from mlops.lab.models import DataSet
from mlops.lab.services import data_sets, runs
from patients.tables.layout import Layout
from predictions.models import ModelVersion


@requires(Permission.MANAGE_MODELS)
def home(request: Request) -> HttpResponse:
    listed = DataSet.objects.defer("report_json", "layout_json").select_related("job")
    listed = listed.annotate(run_count=Count("runs")).order_by("-pk")
    versions = ModelVersion.objects.order_by("-is_active", "-pk")[:10]
    return render(
        request,
        "lab/home.html",
        {"page": Paginator(listed, 25).get_page(request.GET.get("page")), "versions": versions},
    )


@requires(Permission.MANAGE_MODELS)
def upload(request: Request) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    # Not through `submit`, whose transaction would hold up every other writer while a large file is checked.
    if form.is_valid():
        file, name, sheet = (form.cleaned_data[field] for field in ("file", "name", "sheet"))
        try:
            return redirect(data_sets.upload(by=request.user, name=name or file.name, content=file.read(), sheet=sheet))
        except ValidationError as error:
            form.add_error("file", error)
    return form_page(request, form, title=_("Upload a table"), button=_("Upload"), back=reverse("lab:home"))


@requires(Permission.MANAGE_MODELS)
def columns(request: Request, data_set: UUID) -> HttpResponse:
    found = get_object_or_404(DataSet, uuid=data_set)
    if not data_sets.is_draft(found):
        return redirect(found)
    table = data_sets.table_of(found)
    if request.htmx:
        asked = OutcomeForm(None, table, initial={"label": request.GET.get("label")})
        return HttpResponse(asked["positive"].as_field_group())
    earlier = Layout.from_json(found.layout) if found.layout else None
    form = ColumnsForm(posted(request), table, earlier, initial={"label": found.label, "positive": found.positive})

    def confirm() -> str:
        outcome = {name: form.cleaned_data[name] for name in ("label", "positive")}
        data_sets.confirm(by=request.user, data_set=found, layout=form.layout, **outcome)
        return found.get_absolute_url()

    return submit(request, form, confirm) or render(request, "lab/columns.html", {"data_set": found, "form": form})


@requires(Permission.MANAGE_MODELS)
def detail(request: Request, data_set: UUID) -> HttpResponse:
    """A post trains the default recipe."""
    found = get_object_or_404(DataSet, uuid=data_set)
    if data_sets.is_draft(found):
        return redirect("lab:columns", found.uuid)
    if not found.finished_at:
        return render(request, "lab/waiting.html", {"work": found, "title": found.name})
    form, unrecorded = forms.Form(posted(request)), runs.unrecorded_columns(found)

    def train() -> str:
        exclude = unrecorded if "for_clinic" in request.POST else []
        return runs.start_run(by=request.user, data_set=found, exclude=exclude).get_absolute_url()

    listed = list(found.runs.defer("report_json").select_related("job")[:100])
    context = {
        "data_set": found,
        "profile": found.report,
        "classes": plots.class_shares(found.report),
        "form": form,
        "unrecorded": unrecorded,
        "could_serve": runs.could_serve(found),
        "runs": listed,
        "is_busy": any(run.job and run.job.status in Job.UNFINISHED for run in listed),
        "finished": sum(bool(run.finished_at) for run in listed),
    }
    return submit(request, form, train) or render(request, "lab/data_set.html", context)


@requires(Permission.MANAGE_MODELS)
def profile(request: Request, data_set: UUID) -> HttpResponse:
    found = get_object_or_404(DataSet, uuid=data_set, finished_at__isnull=False)
    return render(request, "lab/profile.html", {"data_set": found, "profile": found.report, **plots.of_profile(found)})


@requires(Permission.MANAGE_MODELS)
def copy(request: Request, data_set: UUID) -> HttpResponse:
    found = get_object_or_404(DataSet, uuid=data_set)
    return redirect(data_sets.copy(by=request.user, data_set=found) if request.method == "POST" else found)


@requires(Permission.MANAGE_MODELS)
def delete(request: Request, data_set: UUID) -> HttpResponse:
    found, form = get_object_or_404(DataSet, uuid=data_set), forms.Form(posted(request))
    if reason := data_sets.why_kept(found):
        messages.warning(request, reason)
        return redirect(found)

    def remove() -> str:
        data_sets.delete(by=request.user, data_set=found)
        return reverse("lab:home")

    return submit(request, form, remove, _("The data set is deleted.")) or form_page(
        request,
        form,
        title=_("Delete this data set?"),
        lead=_("“%(name)s” will be deleted for good, with every run and validation on it.") % {"name": found},
        button=_("Delete for good"),
        is_final=True,
        back=found.get_absolute_url(),
    )
