from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from clinic.api.jobs import forget_idempotency_keys
from clinic.api.models import Answer
from patients.models import Patient, Visit
from predictions.models import Screening
from tests.support.api import Rest, codes
from tests.support.records import add_visit, register

KEY = {"Idempotency-Key": "Okafor-1"}
ADA = {"name": "Ada Okafor", "sex": "female", "age": 45}


def test_a_repeat_gets_the_same_answer_and_makes_nothing(nurse):
    rest = Rest(nurse)
    first = rest.send("post", "patients/", ADA, 201, **KEY)
    assert "Idempotent-Replayed" not in rest.response
    assert rest.send("post", "patients/", ADA, 201, **KEY) == first
    assert (rest.response["Idempotent-Replayed"], Patient.objects.count()) == ("true", 1)
    assert "Okafor" not in repr(list(Answer.objects.values()))


def test_a_repeated_correction_is_not_taken_for_a_stale_one(nurse):
    visit = add_visit(nurse, register(nurse), pulse=70)
    body = {"revision": visit.uuid, "reason": "Slip", "values": {"pulse": 72}}
    first, second = (Rest(nurse).send("patch", f"visits/{visit.origin}/", body, 200, **KEY) for _ in range(2))
    assert (first, Visit.objects.count()) == (second, 2)


def test_a_key_belongs_to_one_user_and_one_request(nurse, doctor):
    Rest(nurse).send("post", "patients/", ADA | {"age": 200}, 400, **KEY)
    Rest(nurse).send("post", "patients/", ADA, 201, **KEY)
    assert codes(Rest(nurse).send("post", "patients/", ADA | {"age": 46}, 422, **KEY)) == {None: "key_reused"}
    Rest(doctor).send("post", "patients/", ADA, 201, **KEY)
    Rest(doctor).send("post", "patients/", ADA, 400, **{"Idempotency-Key": "k" * 256})
    assert Patient.objects.count() == 2


def test_keys_are_kept_for_a_week(nurse):
    Rest(nurse).send("post", "patients/", ADA, 201, **KEY)
    for days, kept in ((6, True), (8, False)):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            forget_idempotency_keys(None)
        assert Answer.objects.exists() == kept


@pytest.mark.django_db(transaction=True)
def test_the_same_request_twice_at_once_makes_one_visit(nurse):
    body, together = {"patient": register(nurse).uuid, "values": {"pulse": 70}}, Barrier(3)

    def send(rest):
        together.wait()
        try:
            return rest.send("post", "visits/", body, 201, **KEY)["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        ids = set(pool.map(send, [Rest(nurse) for _ in range(3)]))
    assert len(ids) == Visit.objects.count() == Screening.objects.count() == 1
