"""The overview, the audit and drift. They read the stored audit, so a large clinic's open as fast as a small one's."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from mlops.governance import plots, wording
from mlops.governance.groups import GroupNames
from mlops.governance.models import DriftAlert, LiveAudit, Retraining
from mlops.governance.services import auditing, gating, requests, retraining
from mlops.ml.monitoring.retraining import can_recalibrate

ACCURACY = ("sensitivity", "ppv", "tests_per_case", "auroc", "expected_over_observed", "slope")
RUNNING = ("flagged", "uptake", "overrides", "failures", "latency")
ALERTS_SHOWN = 50


@requires(Permission.MANAGE_MODELS)
def overview(request: Request) -> HttpResponse:
    if request.method == "POST":
        requests.ask(requests.RETRAIN, by=request.user)
        return redirect("governance:overview")
    audit, last = auditing.latest(), Retraining.objects.first()
    activation, earlier = gating.way_back()
    labels = audit.results["training"] if audit else None
    context = {
        "answer": wording.of_audit(audit),
        "activation": activation,
        "earlier": earlier,
        "retraining": last,
        "new_cases": retraining.NEW_CASES,
        "lacking": retraining.what_is_needed(labels) if labels and not can_recalibrate(labels) else "",
        "job": requests.under_way(requests.RETRAIN, last.at if last else None),
    }
    return render(request, "governance/overview.html", context)


@requires(Permission.MANAGE_MODELS)
def audit(request: Request) -> HttpResponse:
    if request.method == "POST":
        return audit_again(request)
    context = audit_context()
    if found := context["audit"]:
        results, names = found.results, GroupNames()
        titles = {
            "quarter": _("Quarter"),
            "version": _("Version"),
            "sex": _("Sex"),
            "age_band": _("Age"),
            "facility": _("Facility"),
        }
        by = request.GET.get("by", "")
        by = by if by in titles else "quarter"
        quarters = results["breakdown"]["quarter"]
        charts = [
            plots.calibration(results["calibration"]),
            *(plots.over_time(quarters, name, str(wording.FIGURES[name][0])) for name in ("flagged", "ppv")),
        ]
        context |= {
            "by": by,
            "titles": titles,
            "groups": [
                (_("Everyone"), results["served"]),
                *((names(by, row["group"]), row) for row in results["breakdown"][by]),
            ],
            "plots": [chart for chart in charts if chart],
        }
    context |= {"answer": wording.of_audit(found), "accuracy": ACCURACY, "running": RUNNING}
    return render(request, "governance/audit.html", context)


@requires(Permission.MANAGE_MODELS)
def drift(request: Request) -> HttpResponse:
    if request.method == "POST":
        return audit_again(request)
    context = audit_context()
    found, answered = context["audit"], DriftAlert.objects.exclude(acknowledged_at=None)
    context |= {
        "answered": list(answered.select_related("facility", "acknowledged_by")[:ALERTS_SHOWN]),
        "answer": wording.of_drift(found),
    }
    if found:
        context |= {"places": _by_place(found), "plots": plots.meters(found.results["meters"])}
    return render(request, "governance/drift.html", context)


@requires(Permission.MANAGE_MODELS)
@require_POST
def acknowledge(request: Request, alert: UUID) -> HttpResponse:
    auditing.acknowledge(by=request.user, alert=get_object_or_404(DriftAlert, uuid=alert))
    return redirect("home" if request.POST.get("from") == "home" else "governance:drift")


def audit_again(request: Request) -> HttpResponse:
    requests.ask(requests.AUDIT, by=request.user)
    return redirect(request.path)


def audit_context() -> dict[str, Any]:
    found = auditing.latest()
    return {"audit": found, "job": requests.under_way(requests.AUDIT, found.at if found else None)}


def _by_place(found: LiveAudit) -> dict[str, dict[str, Any]]:
    kinds = {"blank": _("%(measure)s left blank"), "laboratory": _("Against the laboratory")}
    places: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"rows": [], "has_moved": False})
    facilities = GroupNames().facilities
    for change in sorted(found.results["changes"], key=lambda change: change["place"]["setting"] != "meter"):
        where, kind, measure = change["place"], change["kind"], change["measure"]
        facility, has_moved = facilities[where["facility"]], abs(change["size"]) >= 1
        if kind != "blank" or change["before"] or change["now"]:
            place = places[wording.place(facility, where["setting"], where["meter"])]
            levels = {when: wording.level(kind, measure, change[when], facility) for when in ("before", "now")}
            name = _("Men") if (kind, measure) == ("share", "sex") else wording.measure_name(measure)
            place["rows"].append(
                {
                    "name": kinds.get(kind, "%(measure)s") % {"measure": name},
                    "has_moved": has_moved,
                    **levels,
                }
            )
            place["has_moved"] |= has_moved
    return dict(places)
