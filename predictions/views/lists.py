from collections.abc import Callable
from functools import partial
from threading import Lock
from uuid import UUID

from django.core.cache import cache
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.web.forms import posted, submit
from patients.views import lookup
from patients.views.pages import patient_form
from predictions import worklists
from predictions.forms.decisions import CallForm
from predictions.forms.filters import RecallFilter
from predictions.models import Call, WorkItem
from predictions.services.calls import record_call
from predictions.worklists import Section

PRINTED_ROWS = 300
SHARED_SECONDS = 2  # less than the time between polls, so that a poll never shows something older than the page did
_RENDER_LOCK = Lock()
_WHOLE_LISTS = {
    "dangers": (Section.URGENT, gettext_lazy("Needs care today"), Permission.VIEW_PATIENTS),
    "referred": (Section.REFERRED, gettext_lazy("Sent to hospital"), Permission.VIEW_PATIENTS),
    "doctor": (Section.DOCTOR, gettext_lazy("To review this week"), Permission.DECIDE_CARE),
    "book": (Section.BOOK, gettext_lazy("Flagged: book a test"), Permission.VIEW_PATIENTS),
    "expected": (Section.EXPECTED, gettext_lazy("Expected today"), Permission.VIEW_PATIENTS),
    "tests": (Section.TESTS, gettext_lazy("Tests to take"), Permission.VIEW_PATIENTS),
}


@requires(Permission.VIEW_PATIENTS)
def waiting(request: Request) -> HttpResponse:
    """Today's lists poll here. Hundreds of colleagues may ask for the same ones, which are drawn once for all."""
    user = request.user
    audit.note_unless_recent(user, "list.opened", page="today")
    key = f"today:{user.facility.uuid}:{','.join(sorted(user.roles))}:{get_language()}"
    draw = partial(render_to_string, "predictions/parts/today.html#waiting", request=request)
    return HttpResponse(get_or_render(key, draw))


def get_or_render(key: str, render_html: Callable[[], str]) -> str | None:
    """Return the cached HTML for `key`. The lock prevents a cache stampede, which would overload a busy server."""
    if (html := cache.get(key)) is not None:
        return str(html)
    with _RENDER_LOCK:
        return cache.get_or_set(key, render_html, SHARED_SECONDS)


@requires(Permission.VIEW_PATIENTS)
def own_entries(request: Request) -> HttpResponse:
    return render(request, "predictions/parts/today.html#entries")


@requires(Permission.VIEW_PATIENTS)
def whole_list(request: Request, name: str) -> HttpResponse:
    """One of Today's lists, when it is longer than Today shows."""
    if name not in _WHOLE_LISTS:
        raise Http404
    section, title, permission = _WHOLE_LISTS[name]
    access.require(request.user, permission)
    page = worklists.Today(request.user).read_page(section, request.GET.get("after", ""))
    audit.note_unless_recent(request.user, "list.opened", page=name)
    return render(request, "predictions/whole_list.html", {"title": title, "page": page})


@requires(Permission.VIEW_PATIENTS)
def recall(request: Request) -> HttpResponse:
    form, is_printed = RecallFilter(request.GET), "print" in request.GET
    page = None
    if form.is_valid():
        size = PRINTED_ROWS if is_printed else worklists.PAGE
        page = worklists.recall(request.user, after=request.GET.get("after", ""), size=size, **form.cleaned_data)
        audit.note(request.user, "list.opened", page="recall", rows=len(page.items))
    return render(request, "predictions/recall.html", {"form": form, "page": page, "is_printed": is_printed})


@requires(Permission.RECORD_CARE)
def call(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    form = CallForm(posted(request))

    def save() -> str:
        record_call(by=request.user, patient=found, **form.cleaned_data)
        return reverse("home" if "today" in request.GET else "predictions:recall")

    return submit(request, form, save, _("Call recorded.")) or patient_form(
        request,
        found,
        form,
        title=_("Record a call"),
        template="predictions/call.html",
        items=WorkItem.objects.filter(patient=found, recall_on__isnull=False).order_by("rank", "due"),
        calls=Call.objects.current().filter(patient=found).order_by("-pk")[:5],
    )
