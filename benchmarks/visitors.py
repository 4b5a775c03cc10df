"""Signed-in users of a running clinic, and patients for them to ask about. Django is set up on that clinic's store."""

import http.client
import json
import time
from random import Random
from types import SimpleNamespace
from urllib.parse import urlencode

_CSRF = "b" * 32


def browser_headers(user):
    """Signed in without the password's deliberately slow hash."""
    from django.conf import settings
    from django.test import Client

    client = Client()
    client.force_login(user)
    session = f"{settings.SESSION_COOKIE_NAME}={client.cookies[settings.SESSION_COOKIE_NAME].value}"
    return {
        "Cookie": f"{session}; {settings.CSRF_COOKIE_NAME}={_CSRF}",
        "X-CSRFToken": _CSRF,
        "Accept-Encoding": "gzip",
    }


def sample_patients(count, seed):
    """Drawn evenly from those with a visit."""
    from patients.models import Patient, Visit

    last, found = Patient.objects.order_by("pk").last().pk, []
    for pk in Random(seed).sample(range(1, last + 1), min(last, 2 * count)):
        if visit := Visit.objects.current().filter(patient=pk).select_related("patient").first():
            details = {name: getattr(visit.patient, name) for name in ("uuid", "number", "name", "phone", "birth_date")}
            found.append(SimpleNamespace(**details, visit=visit.origin))
    return found[:count]


class Visitor:
    """One connection. A form goes as a browser sends it, and anything else as JSON."""

    def __init__(self, port, headers):
        self.port, self.headers = port, headers
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def send(self, method, path, body):
        """Returns the response and how many ms it took."""
        if "Cookie" in self.headers:
            kind, body = "application/x-www-form-urlencoded", body and urlencode(body)
        else:
            kind, body = "application/json", body and json.dumps(body)
        headers = self.headers | {"Content-Type": kind} | ({"HX-Request": "true"} if path == "/patients/" else {})
        began = time.perf_counter()
        self.connection.request(method, path, body and body.encode(), headers)
        response = self.connection.getresponse()
        response.body = response.read()
        took = 1000 * (time.perf_counter() - began)
        assert response.status < 300 or (response.status == 302 and method == "POST"), (
            path,
            response.status,
            response.body[:500],
        )
        assert not response.getheader("HX-Refresh"), "signed out"
        return response, took
