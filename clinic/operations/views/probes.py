"""For machines, and for a device that has not met the clinic's certificate yet."""

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from clinic.accounts.access import public
from clinic.operations import certificates
from clinic.operations.metrics import REGISTRY
from clinic.operations.status import Status


@public
@csrf_exempt
def health(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"alive": True})


@public
@csrf_exempt
def ready(request: HttpRequest) -> HttpResponse:
    """Ready without workers too: visits are still saved, and their danger alerts still shown."""
    try:
        return JsonResponse({"database": True, "workers": Status().is_working})
    except Error:
        return JsonResponse({"database": False}, status=503)


@public
@csrf_exempt
def metrics(request: HttpRequest) -> HttpResponse:
    given, token = request.headers.get("Authorization", ""), settings.METRICS_TOKEN
    if (token or settings.PUBLIC_HOSTS) and not (token and constant_time_compare(given, f"Bearer {token}")):
        message = "Set DIASCREEN_METRICS_TOKEN, and send it as a bearer token.\n"
        return HttpResponse(message, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(REGISTRY), CONTENT_TYPE_LATEST)


@public
def certificate(request: HttpRequest) -> HttpResponse:
    authority = certificates.authority()
    if authority and "download" in request.GET:
        headers = {"Content-Disposition": 'attachment; filename="diascreen-clinic.crt"'}
        return HttpResponse(certificates.as_pem(authority), "application/x-x509-ca-cert", headers=headers)
    return render(
        request, "operations/certificate.html", {"fingerprint": authority and certificates.fingerprint(authority)}
    )
