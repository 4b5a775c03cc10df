from importlib.metadata import version
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.jobs.models import Job
from clinic.operations import certificates, services
from clinic.operations.status import Status


@requires(Permission.MANAGE_SYSTEM)
def system(request: Request) -> HttpResponse:
    context = {
        "status": Status(),
        "version": version("diascreen"),
        "backup_folder": settings.BACKUP_FOLDER,
        "has_authority": bool(settings.PUBLIC_HOSTS and certificates.authority()),
    }
    return render(request, "operations/system.html", context)


@requires(Permission.MANAGE_SYSTEM)
@require_POST
def retry(request: Request, job: UUID) -> HttpResponse:
    if services.retry(by=request.user, job=get_object_or_404(Job, uuid=job)):
        messages.success(request, _("The job will be tried again."))
    return redirect("operations:system")


@requires(Permission.MANAGE_SYSTEM)
@require_POST
def back_up(request: Request) -> HttpResponse:
    services.back_up_now(by=request.user)
    return redirect("operations:system")


@requires(Permission.MANAGE_SYSTEM)
@require_POST
def download(request: Request) -> HttpResponseBase:
    if file := services.take_backup(by=request.user):
        return FileResponse(file.open("rb"), as_attachment=True)
    messages.warning(request, _("There is no backup on this server to download."))
    return redirect("operations:system")
