"""A page's number of queries does not depend on how much there is, and does not creep up unnoticed."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from clinic.audit.models import Event
from patients.services import orders
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, LOW, add_result, add_visit, register, run_jobs

QUERIES = {
    ("nurse", "/patients/"): 13,
    ("nurse", "/"): 24,
    ("doctor", "/"): 19,
    ("nurse", "/waiting/own/"): 19,
    ("nurse", "/waiting/tests/"): 6,
    ("nurse", "/recall/?until=2999-01-01"): 14,
    ("nurse", "/patients/{}/"): 21,
    ("doctor", "/patients/{}/"): 22,
    ("doctor", "/patients/{}/review/"): 20,
    ("doctor", "/patients/{}/readers/"): 9,
    ("doctor", "/patients/duplicates/"): 6,
    ("doctor", "/dashboard/"): 6,
    ("admin", "/audit/?what=visit.recorded"): 9,
}


def test_pages_make_a_fixed_number_of_queries_and_a_chart_is_one_event(nurse, doctor, admin):
    def add_work():
        patient = register(nurse, "Ada Okafor", phone="0803 555 0100")
        add_visit(nurse, patient, **HIGH_BY_RULE | {"systolic": 230, "diastolic": 95})
        add_visit(nurse, first, **LOW)
        add_result(nurse, first, "fasting", "8 mmol/L")
        orders.order_test(by=doctor, patient=patient, test="fasting", due=nurse.facility.today())
        run_jobs()

    def count(role, path):
        client, url = clients[role], path.format(first.uuid)
        for _ in range(2):  # a list is audited the first time only
            with CaptureQueriesContext(connection) as captured:
                response = client.post(url, {"q": "Ada Oka"}) if path == "/patients/" else client.get(url)
            assert response.status_code == 200
        return sum("SAVEPOINT" not in query["sql"] for query in captured)

    first, clients = (
        register(nurse),
        {"nurse": signed_in(nurse), "doctor": signed_in(doctor), "admin": signed_in(admin)},
    )
    for patients in (1, 5):
        for _ in range(patients):
            add_work()
        assert {page: count(*page) for page in QUERIES} == QUERIES
    opened = Event.objects.filter(action="chart.opened", patient=first.uuid)
    before = opened.count()
    clients["doctor"].get(first.get_absolute_url())
    assert opened.count() == before + 1
