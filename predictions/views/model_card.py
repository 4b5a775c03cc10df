from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from predictions.models import ModelVersion


@requires(Permission.VIEW_MODELS)
def model_card(request: Request, version: UUID | None = None) -> HttpResponse:
    found = get_object_or_404(ModelVersion, **({"uuid": version} if version else {"is_active": True}))
    return render(request, "predictions/model_card.html", {"version": found, "card": found.card})
