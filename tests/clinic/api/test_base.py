from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import PermissionDenied, ValidationError
from django.test import Client
from django.urls import path
from django.utils import timezone
from rest_framework.response import Response

from clinic.accounts.permissions import Permission
from clinic.accounts.services import save_user
from clinic.api import tokens
from clinic.api.base import ApiView
from clinic.api.models import Token
from clinic.audit.models import Event
from tests.support.api import with_token
from tests.support.people import signed_in


class Echo(ApiView):
    needs, needs_to_write = Permission.VIEW_PATIENTS, Permission.DECIDE_CARE

    def get(self, request):
        return Response({"user": self.user.username, "zone": timezone.get_current_timezone_name()})

    def post(self, request):
        raise ValidationError({"dose": ValidationError(f"Got {request.data['dose']}.", code="odd")})


urlpatterns = [path("", Echo.as_view())]


@pytest.fixture(autouse=True)
def _own_urls(settings):
    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": urlpatterns})


def refusal(response):
    return response.status_code, response.json()["errors"][0]["code"]


def test_a_token_acts_as_its_user_in_their_time_zone(nurse):
    assert with_token(nurse).get("/").json() == {"user": "nurse", "zone": "Africa/Lagos"}
    assert tokens.of(nurse).get().last_used_on == nurse.facility.today()


def test_a_token_brings_its_user_and_facility_whole_in_one_query(nurse, django_assert_num_queries):
    secret = tokens.issue(by=nurse, user=nurse, name="Laboratory")
    tokens.check(secret)  # notes the day of use
    with django_assert_num_queries(1):
        token = tokens.check(secret)
        rows = [token, token.user, token.user.facility]
    for row in rows:
        stored = type(row).objects.get(pk=row.pk)
        assert all(getattr(row, field.attname) == getattr(stored, field.attname) for field in row._meta.concrete_fields)


def test_a_browser_sign_in_or_an_unknown_token_is_refused(nurse):
    assert refusal(signed_in(nurse).get("/")) == (401, "no_token")
    response = Client(headers={"Authorization": "Bearer dia_é"}).get("/")
    assert (refusal(response), response["WWW-Authenticate"]) == ((401, "bad_token"), "Bearer")


def test_roles_decide_reads_and_writes(nurse, admin):
    assert with_token(admin).get("/").status_code == 403
    assert with_token(nurse).post("/", {"dose": 1}, "application/json").status_code == 403


def test_only_a_hash_is_kept(nurse):
    secret = tokens.issue(by=nurse, user=nurse, name="Laboratory")
    assert secret[4:12] not in repr([*Token.objects.values(), *Event.objects.values()])


def test_a_token_expires(nurse):
    client = with_token(nurse)
    for days, status in ((89, 200), (90, 401)):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            assert client.get("/").status_code == status


def test_its_user_or_an_admin_revokes_a_token(nurse, doctor, admin):
    for by in (nurse, admin):
        client = with_token(nurse)
        with pytest.raises(PermissionDenied):
            tokens.revoke(by=doctor, tokens=tokens.of(nurse))
        assert client.get("/").status_code == 200
        tokens.revoke(by=by, tokens=tokens.of(nurse))
        assert client.get("/").status_code == 401
    assert Event.objects.filter(action="token.revoked").count() == 2


def test_deactivation_ends_tokens_for_good(nurse, admin):
    client = with_token(nurse)
    for nurse.is_active in (False, True):
        save_user(by=admin, user=nurse)
        assert client.get("/").status_code == 401


def test_an_error_names_its_field_and_numbers_keep_their_digits(doctor):
    response = with_token(doctor).post("/", '{"dose": 7.10}', "application/json")
    assert response.status_code == 400
    assert response.json() == {"errors": [{"field": "dose", "code": "odd", "message": "Got 7.10."}]}


@pytest.mark.parametrize(
    "body",
    ["{", '{"dose": NaN}', '{"dose": 1, "dose": 2}', "[" * 30_000, b"\xff{}", '{"dose": 1e9999999999999999999}'],
    ids=lambda body: repr(body[:30]),
)
def test_a_malformed_body_is_refused(doctor, body):
    assert refusal(with_token(doctor).post("/", body, "application/json")) == (400, "parse_error")


def test_a_large_body_is_refused(doctor):
    assert refusal(with_token(doctor).post("/", {"dose": "1" * 64_000}, "application/json")) == (413, "too_large")


def test_the_rate_is_limited_for_each_user(settings, nurse, doctor):
    settings.API_REQUESTS_A_MINUTE = 2
    answers = [with_token(nurse).get("/") for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 0 < int(answers[-1]["Retry-After"]) <= 30
    assert with_token(doctor).get("/").status_code == 200
