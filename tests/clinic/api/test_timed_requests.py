import random
from types import SimpleNamespace

from benchmarks import api_requests
from tests.support.api import with_token
from tests.support.records import add_visit, register, run_jobs


def test_every_request_that_the_benchmark_times_is_answered(doctor):
    patient = register(doctor, phone="0803 555 0101")
    visit = add_visit(doctor, patient, weight="70 kg")
    run_jobs()
    sample, client = SimpleNamespace(**vars(patient), visit=visit.origin), with_token(doctor)
    token_for = api_requests.cds_client(doctor.facility)
    for name, request in (api_requests.READS | api_requests.WRITES | api_requests.CARDS).items():
        method, path, body = request(sample, random.Random(name))
        signed = {"Authorization": f"Bearer {token_for(f'http://testserver{path}')}"}
        headers = signed if name in api_requests.CARDS else {}
        answer = client.get(path) if method == "GET" else client.post(path, body, "application/json", headers=headers)
        assert answer.status_code in (200, 201), (name, answer.content)
