from django.http import HttpResponse
from django.shortcuts import redirect, render

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.search import query

LONGEST_QUERY = 150


@requires(Permission.VIEW_PATIENTS)
def search(request: Request) -> HttpResponse:
    """By POST, so that no name reaches an address bar or a log. A scanner ends with Enter, which opens the chart."""
    text = request.POST.get("q", "").strip()[:LONGEST_QUERY]
    if not request.htmx and (scanned := query.by_number(request.user, text)):
        return redirect(scanned)
    if text:
        audit.note_unless_recent(request.user, "list.opened", page="search")
    context = {"q": text, "found": query.find(request.user, text) if text else [], "most": query.SHOWN}
    return render(request, "patients/parts/search.html#results" if request.htmx else "patients/search.html", context)
