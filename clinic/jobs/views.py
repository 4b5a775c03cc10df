from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django_htmx.http import HttpResponseClientRefresh

from clinic.accounts import access
from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.jobs import services
from clinic.jobs.models import Job
from clinic.jobs.registry import KINDS, Queue


@requires(Permission.SIGNED_IN)
def progress(request: Request, job: UUID) -> HttpResponse:
    """The fragment `jobs/progress.html`, which polls here and reloads its page at the end. A POST cancels."""
    found = get_object_or_404(Job, uuid=job)
    if found.created_by_id != request.user.pk:
        access.require(request.user, Permission.MANAGE_SYSTEM)
    # A cancelled score would leave its visit waiting for ever.
    if request.method == "POST" and KINDS[found.kind].queue != Queue.QUICK:
        services.cancel(found)
    if request.method == "POST" or found.is_finished:
        return HttpResponseClientRefresh()
    return render(request, "jobs/progress.html", {"job": found})
