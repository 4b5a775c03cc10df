"""Versions: list, compare, activate, roll back, shadow, share, and move the thresholds."""

import json
from datetime import date
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit
from mlops.governance import forms, wording
from mlops.governance.models import GateReport
from mlops.governance.services import exchange, gating, requests, serving, shadow
from mlops.governance.services.thresholds import move_thresholds
from mlops.governance.views.monitoring import ACCURACY, audit_context
from predictions.models import Activation, ModelVersion
from predictions.scoring.stored import InvalidModel
from predictions.services import versions


@requires(Permission.MANAGE_MODELS)
def registry(request: Request) -> HttpResponse:
    checks = GateReport.objects.filter(version=OuterRef("pk"), against__is_active=True)
    latest = {name: Subquery(checks.values(name)[:1]) for name in ("verdict", "needs_override")}
    listed = list(ModelVersion.objects.defer("card").annotate(**latest).order_by("-is_active", "-pk"))
    history = Activation.objects.select_related("version", "by", "switch").defer("version__payload", "version__card")
    return render(request, "governance/versions.html", {"versions": listed, "history": history})


@requires(Permission.MANAGE_MODELS)
def detail(request: Request, version: UUID) -> HttpResponse:
    found = get_object_or_404(ModelVersion, uuid=version)
    report, spell = found.gate_reports.first(), found.shadows.first()
    form, care = forms.ActivationForm(posted(request), found, report), found.provenance.get("care")

    def activate() -> str:
        gating.activate(by=request.user, **form.cleaned_data)
        return reverse("governance:overview")

    done = _("%(version)s now scores new visits. Earlier results keep their version.") % {"version": found}
    return submit(request, form, activate, done) or render(
        request,
        "governance/version.html",
        {
            "version": found,
            "form": form,
            "report": report,
            "answer": wording.of_gate(report) if report and report.is_current else None,
            "job": requests.under_way(requests.GATE, report.at if report else None, version=found.pk),
            "compared": ("flagged", *ACCURACY),
            "shadow": spell,
            "shadow_bands": shadow.band_changes(spell) if spell else None,
            "history": found.activations.select_related("by", "switch"),
            "period": [date.fromisoformat(care[end]) for end in ("from", "to")] if care else None,
            "technical": _technical(found),
            "can_export": found.kind == versions.ADDITIVE,
        },
    )


@requires(Permission.MANAGE_MODELS)
@require_POST
def check(request: Request, version: UUID) -> HttpResponse:
    requests.ask(requests.GATE, by=request.user, version=get_object_or_404(ModelVersion, uuid=version).pk)
    return redirect("governance:version", version)


@requires(Permission.MANAGE_MODELS)
@require_POST
def switch_shadow(request: Request, version: UUID) -> HttpResponse:
    found = get_object_or_404(ModelVersion, uuid=version)
    try:
        (shadow.stop if "stop" in request.POST else shadow.start)(by=request.user, version=found)
    except ValidationError as refusal:
        messages.error(request, refusal.message)
    return redirect(reverse("governance:version", args=[version], fragment="shadow"))


@requires(Permission.MANAGE_MODELS)
@require_POST
def roll_back(request: Request) -> HttpResponse:
    form = forms.RollbackForm(request.POST)

    def go_back() -> str:
        activation = gating.roll_back(by=request.user, **form.cleaned_data)
        messages.success(request, _("%(version)s is active again.") % {"version": activation.version})
        return reverse("governance:overview")

    if not submit(request, form, go_back):
        messages.error(request, " ".join(str(error) for errors in form.errors.values() for error in errors))
    return redirect("governance:overview")


@requires(Permission.MANAGE_MODELS)
def export(request: Request, version: UUID) -> HttpResponse:
    found = get_object_or_404(ModelVersion, uuid=version)
    try:
        content = exchange.export_version(by=request.user, version=found)
    except InvalidModel as problem:
        messages.error(request, str(problem))
        return redirect("governance:version", version)
    name = content_disposition_header(True, f"{slugify(str(found))}.json")
    return HttpResponse(content, content_type="application/json", headers={"Content-Disposition": name})


@requires(Permission.MANAGE_MODELS)
def import_file(request: Request) -> HttpResponse:
    form = forms.ImportForm(posted(request), request.FILES or None)

    def add() -> str:
        content = form.cleaned_data["file"].read(exchange.LARGEST_FILE + 1)
        return reverse("governance:version", args=[exchange.import_version(by=request.user, content=content).uuid])

    lead = _(
        "Choose a file that DiaScreen exported. It becomes a candidate, and nothing changes until you activate it."
    )
    return submit(request, form, add) or form_page(
        request, form, title=_("Import a model"), lead=lead, button=_("Import"), back=reverse("governance:versions")
    )


@requires(Permission.MANAGE_MODELS)
def thresholds(request: Request) -> HttpResponse:
    active, context = versions.active_version(), audit_context()
    form = forms.ThresholdsForm(posted(request), serving.cutoffs_of(active))

    def add() -> str:
        version = move_thresholds(by=request.user, parent=active, **form.cleaned_data)
        return reverse("governance:version", args=[version.uuid])

    if (audit := context["audit"]) and audit.version == active:
        context["trade_off"] = audit.results["thresholds"]
        context["now"] = next(
            (row for row in context["trade_off"]["rows"] if row["threshold"] == active.high_from), None
        )
    return submit(request, form, add) or render(
        request, "governance/thresholds.html", context | {"form": form, "active": active}
    )


def _technical(version: ModelVersion) -> list[tuple[str, str]]:
    names = {
        "starter": _("Rebuilt by diascreen build-starter"),
        "recipe": _("Recipe"),
        "seed": _("Seed"),
        "libraries": _("Libraries"),
        "data_sha256": _("SHA-256 of the data"),
        "file_sha256": _("SHA-256 of the imported file"),
    }
    known = [(name, version.provenance[key]) for key, name in names.items() if key in version.provenance]
    shown = [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)) for name, value in known
    ]
    return [*shown, (_("SHA-256 of the model"), version.sha256)]
