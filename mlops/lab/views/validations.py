"""How a model does on other data, and the card that gathers all that is known of a version."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.serialization import deserialize_dataclass
from clinic.web.forms import form_page, posted, submit
from mlops.lab import plots
from mlops.lab.forms.runs import ValidateForm
from mlops.lab.models import DataSet, Run, Validation
from mlops.lab.services import runs
from mlops.ml.recipes.recipe import Recipe
from predictions.models import ModelVersion
from predictions.scoring import inputs
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.stored import InvalidModel
from predictions.services import versions


@requires(Permission.MANAGE_MODELS)
def of_run(request: Request, run: UUID) -> HttpResponse:
    return _start(request, get_object_or_404(Run, uuid=run))


@requires(Permission.MANAGE_MODELS)
def of_version(request: Request, version: UUID) -> HttpResponse:
    return _start(request, get_object_or_404(ModelVersion, uuid=version))


def _start(request: Request, subject: ModelVersion | Run) -> HttpResponse:
    if not DataSet.objects.filter(finished_at__isnull=False).exists():
        messages.info(request, _("To validate a model, first upload a table of people whose outcome is known."))
        return redirect("lab:home")
    form = ValidateForm(posted(request))

    def start() -> str:
        return runs.start_validation(
            by=request.user, subject=subject, data_set=form.cleaned_data["data_set"]
        ).get_absolute_url()

    lead = _("See how %(model)s does on people that it has never seen. The model is not changed.") % {"model": subject}
    return submit(request, form, start) or form_page(
        request,
        form,
        title=_("Validate on another data set"),
        lead=lead,
        button=_("Validate"),
        back=subject.get_absolute_url(),
    )


@requires(Permission.MANAGE_MODELS)
def detail(request: Request, validation: UUID) -> HttpResponse:
    found = get_object_or_404(Validation, uuid=validation)
    context = {"title": _("Validation of %(model)s") % {"model": found}, "work": found, "data_set": found.data_set}
    if not found.finished_at:
        return render(request, "lab/waiting.html", context)
    return render(
        request,
        "lab/validation.html",
        {**context, "report": found.report, **plots.of_report(found.report, found.data_set)},
    )


@requires(Permission.MANAGE_MODELS)
def card(request: Request, version: UUID) -> HttpResponse:
    found = get_object_or_404(ModelVersion, uuid=version)
    run = Run.objects.filter(version=found).first()
    context = {
        "version": found,
        "card": found.card,
        "run": run,
        "steps": deserialize_dataclass(Recipe, run.recipe).describe() if run else [],
        "validations": found.validations.select_related("job", "data_set"),
        **(plots.of_report(run.report, run.data_set) if run else {}),
    }
    try:
        model = versions.load(found)
    except InvalidModel as problem:
        context["problem"] = str(problem)
    else:
        context["inputs"] = [inputs.label(name) if name in inputs.INPUTS else name for name in model.inputs]
        context["submodels"] = model.submodels if isinstance(model, AdditiveModel) else ()
    return render(request, "lab/card.html", context)
