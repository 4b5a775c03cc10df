from urllib.parse import urlencode
from uuid import UUID

from django.apps import apps
from django.db import transaction
from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.audit import trail
from clinic.audit.forms import SearchForm
from clinic.audit.models import Event, Verification
from clinic.jobs import services as jobs
from clinic.jobs.models import Job

_NAMED = {"accounts.user", "accounts.facility", "predictions.modelversion"}  # tables whose rows name no patient


@requires(Permission.MANAGE_SYSTEM)
def events(request: Request) -> HttpResponse:
    """The search is posted, so that a name typed into it reaches no URL."""
    form = SearchForm(request.POST if request.method == "POST" else request.GET)
    if not form.is_valid():
        return render(request, "audit/events.html", {"form": form})
    if request.method == "POST":
        return redirect(f"{reverse('audit:events')}?{urlencode(form.query())}")
    page = trail.page(form.events(), request.GET.get("before", ""))
    named = _named_rows(page.events)
    audit.note(request.user, "audit.searched", form.cleaned_data["patient"])
    rows = [(event, named.get(event.row)) for event in page.events]
    return render(request, "audit/events.html", {"form": form, "page": page, "rows": rows})


@requires(Permission.MANAGE_SYSTEM)
def verification(request: Request) -> HttpResponse:
    running = Job.objects.filter(kind="verify", status__in=Job.UNFINISHED)
    if request.method == "POST":
        with transaction.atomic():
            if not running.exists():
                jobs.enqueue("verify", by=request.user)
        return redirect("audit:verification")
    recent = list(Verification.objects.order_by("-pk")[:30])
    context = {"job": running.first(), "last": recent[0] if recent else None, "earlier": recent[1:]}
    return render(request, "audit/verification.html", context)


def _named_rows(events: list[Event]) -> dict[UUID | None, Model]:
    named: dict[UUID | None, Model] = {}
    for table in _NAMED.intersection(event.table for event in events):
        rows = [event.row for event in events if event.table == table]
        named |= apps.get_model(table).objects.in_bulk(rows, field_name="uuid")
    return named
