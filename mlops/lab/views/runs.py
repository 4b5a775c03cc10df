from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.serialization import deserialize_dataclass
from clinic.web.forms import posted, submit
from mlops.lab import plots
from mlops.lab.forms.runs import ComposeForm, RecipesForm, RunForm
from mlops.lab.models import DataSet, Run
from mlops.lab.services import runs
from mlops.ml.recipes.recipe import Recipe
from mlops.ml.recipes.studies import DEFAULT, STUDIES


@requires(Permission.MANAGE_MODELS)
def choose_recipes(request: Request, data_set: UUID) -> HttpResponse:
    return _start(request, RecipesForm(posted(request), _frozen(data_set)), "lab/recipes.html")


@requires(Permission.MANAGE_MODELS)
def compose(request: Request, data_set: UUID) -> HttpResponse:
    return _start(request, ComposeForm(posted(request), _frozen(data_set)), "lab/compose.html")


def _frozen(data_set: UUID) -> DataSet:
    return get_object_or_404(DataSet, uuid=data_set, finished_at__isnull=False)


def _start(request: Request, form: RunForm, template: str) -> HttpResponse:
    def start() -> str:
        choices = {
            "seed": form.cleaned_data["seed"],
            "exclude": form.exclude,
            "put_back": form.cleaned_data["put_back"],
        }
        started = [
            runs.start_run(by=request.user, data_set=form.data_set, recipe=each, **choices) for each in form.recipes
        ]
        return (started[0] if len(started) == 1 else form.data_set).get_absolute_url()

    context = {"data_set": form.data_set, "form": form, "studies": STUDIES, "default": DEFAULT}
    return submit(request, form, start) or render(request, template, context)


@requires(Permission.MANAGE_MODELS)
def cancel_all(request: Request, data_set: UUID) -> HttpResponse:
    found = _frozen(data_set)
    if request.method == "POST":
        runs.cancel_runs(by=request.user, data_set=found)
    return redirect(found)


@requires(Permission.MANAGE_MODELS)
def detail(request: Request, run: UUID) -> HttpResponse:
    """A post starts the same run again, perhaps with only the columns that the clinic records."""
    found, form = get_object_or_404(Run, uuid=run), forms.Form(posted(request))
    recipe, columns = deserialize_dataclass(Recipe, found.recipe), found.columns
    unrecorded = set(runs.unrecorded_columns(found.data_set))

    def again() -> str:
        chosen = (
            {"exclude": unrecorded.union(columns["exclude"]), "put_back": []}
            if "for_clinic" in request.POST
            else columns
        )
        return runs.start_run(
            by=request.user, data_set=found.data_set, recipe=recipe, seed=found.seed, **chosen
        ).get_absolute_url()

    if done := submit(request, form, again):
        return done
    title = _("Run %(number)d: %(recipe)s") % {"number": found.pk, "recipe": recipe.name}
    context = {"title": title, "work": found, "data_set": found.data_set, "form": form}
    if not found.finished_at:
        return render(request, "lab/waiting.html", context)
    report = found.report
    context |= {
        "report": report,
        "steps": recipe.describe(),
        "offers_clinic_run": runs.could_serve(found.data_set) and unrecorded.intersection(report["features"]),
        "validations": (found.version or found).validations.select_related("job", "data_set"),
        **plots.of_report(report, found.data_set),
    }
    return render(request, "lab/run.html", context)


@requires(Permission.MANAGE_MODELS)
def make_candidate(request: Request, run: UUID) -> HttpResponse:
    found = get_object_or_404(Run, uuid=run)
    if request.method != "POST":
        return redirect(found)
    try:
        version = runs.make_candidate(by=request.user, run=found)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(found)
    messages.success(request, _("It is now a candidate version. The active model has not changed."))
    return redirect("governance:version", version.uuid)
