"""The manuals' examples, with fhirpy and a browser, against a real installation."""

import doctest
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from fhirpy import SyncFHIRClient
from playwright.sync_api import expect

from tests.support import fhir
from tests.support.browser import assert_accessible
from tests.support.installations import ROOT, Installation

FHIR, CDS_HOOKS = ((ROOT / "docs" / name).read_text() for name in ("fhir.md", "cds-hooks.md"))
PASSWORD = "a long walk to the well"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("interop"))
    installation.run("adduser", "records", "--role", "doctor", check=True)
    installation.token = installation.run("token", "records", check=True).stdout.strip()
    installation.run("adduser", "admin", "--role", "admin", "--password-stdin", input=PASSWORD, check=True)
    with installation.running("serve"):
        yield installation


@pytest.fixture
def client(served):
    return SyncFHIRClient(f"{served.url}/fhir", authorization=f"Bearer {served.token}")


def run_examples(text, served, names):
    """Returns the names that they defined."""
    examples = doctest.DocTestParser().get_doctest(text.replace("http://127.0.0.1:8000", served.url), names, "", "", 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples, clear_globs=False)
    assert (failed, tried) == (0, text.count(">>>"))
    return examples.globs


def test_the_heavy_libraries_wait_until_they_are_needed(served):
    code = "import sys, clinic.urls; print(sorted({'fhir', 'pydantic', 'jwt'} & sys.modules.keys()))"
    assert served.python(code) == "[]"


def test_the_fhir_manual(served, monkeypatch):
    monkeypatch.setenv("TOKEN", served.token)
    run_examples(FHIR, served, {})


def test_the_cds_hooks_manual_with_a_client_registered_on_the_page(served, open_page):
    registering, calling = CDS_HOOKS.split("## Call it")
    names = run_examples(registering, served, {})
    page = open_page(served, "admin", PASSWORD)
    page.goto("/record-systems/")
    page.get_by_role("link", name="Register a system").click()
    page.get_by_label("Name").fill("Ward records")
    page.get_by_label("Issuer").fill(names["issuer"])
    page.get_by_label("Public keys").fill(names["keys"])
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name="Ward records")).to_contain_text("Never used")
    run_examples(calling, served, names)
    page.reload()
    expect(page.get_by_role("row", name="Ward records")).not_to_contain_text("Never used")
    assert_accessible(page)


def test_fhirpy_loads_a_synthea_bundle_and_pages_through_it(client, public_data):
    [path] = (public_data / "fhir/synthea").glob("Morris*")
    answer = client.execute("", data=json.loads(path.read_bytes()))
    patient = client.reference(reference=answer.entry[0].response.location).to_resource()
    assert patient.name[0].family == "Lockman"
    found = client.resources("Observation").search(patient=patient.id).limit(25).fetch_all()
    assert len({each.id for each in found}) == 6 * (12 + 2)  # on six days, 12 values and two answers from conditions
    assert client.resources("Condition").search(patient=patient.id, code=fhir.TYPE_2).count() == 1


def test_one_bundle_sent_four_times_at_once_loads_once(client):
    sent = fhir.bundle(fhir.patient("twice"), fhir.observation(fhir.WEIGHT, 70, "kg"))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: client.execute("", data=sent).entry, range(4)))
    assert sorted(map(fhir.statuses, answers)) == [[200, 200]] * 3 + [[201, 201]]
