"""The endpoints and pages that are about the interface itself."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.accounts.access import public
from clinic.accounts.permissions import Permission
from clinic.api import reference
from clinic.api.base import ApiView
from clinic.api.schema import STATUSES


class Caller(serializers.Serializer[Any]):
    username = serializers.CharField(source="user.username")
    roles = serializers.ListField(source="user.roles", child=serializers.CharField())
    facility = serializers.CharField(source="user.facility.name")
    time_zone = serializers.CharField(source="user.facility.time_zone")
    token_expires_at = serializers.DateTimeField(source="expires_at")


class Me(ApiView):
    needs = Permission.SIGNED_IN
    shown_as = Caller

    def get(self, request: Request) -> Response:
        """Whose token this is, and when it expires."""
        return Response(Caller(request.auth).data)


class Unknown(ApiView):
    """So that a program gets JSON for a wrong address, and no redirect that would drop its body."""

    needs = Permission.SIGNED_IN
    schema = None

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        raise NotFound(_("There is no such address. Each ends with a slash, and /api/v1/docs/ lists them."))


@public
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    topics, topic = reference.topics(), request.GET.get("topic", "")
    context = {
        "topics": topics,
        "topic": topic,
        "operations": topics.get(topic),
        "origin": request.build_absolute_uri("/").rstrip("/"),
        "about": reference.description()["info"]["description"],
        "statuses": [(status, reference.marked_up(meaning)) for status, meaning in STATUSES.items()],
        "refusal": reference.refusal(),
    }
    return render(request, "api/docs.html", context)


@public
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(reference.description())
