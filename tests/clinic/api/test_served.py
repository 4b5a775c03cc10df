"""Against a real installation: the manual's examples, then the reference page, then schemathesis."""

import doctest
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from tests.support.browser import SCREENS, assert_accessible
from tests.support.installations import ROOT, Installation

ENTRY, MANUAL = ((ROOT / "docs" / name).read_text() for name in ("integrator.md", "rest.md"))
SETUP, FIRST_CALL = re.findall(r"```sh\n(.*?)```", ENTRY, re.DOTALL)
PASSWORD = "a long walk to the well"
# A request can fit the schema and still break a clinical rule, so a 400 is a right answer to one.
SCHEMATHESIS = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "409", "422"]
"""


def shell(installation, script, **variables):
    script = f'diascreen() {{ "{sys.executable}" -m clinic "$@"; }}\n{addressed(script, installation)}'
    options = {"env": installation.environment | variables, "stdin": subprocess.DEVNULL, "text": True}
    return subprocess.check_output(["bash", "-ec", script], **options)


def addressed(text, installation):
    return text.replace("http://127.0.0.1:8000", installation.url)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("rest"), DIASCREEN_API_RATE="1000000")
    installation.token = shell(installation, f'{SETUP}\necho "$TOKEN"').splitlines()[-1]
    installation.run("adduser", "records", "--role", "admin", "--password-stdin", input=PASSWORD, check=True)
    with installation.running("serve"):
        yield installation


def test_the_manuals_examples(served, monkeypatch):
    assert json.loads(shell(served, FIRST_CALL, TOKEN=served.token))["band"] == "high"
    monkeypatch.setenv("TOKEN", served.token)
    examples = doctest.DocTestParser().get_doctest(addressed(MANUAL, served), {}, "rest.md", "rest.md", 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert (failed, tried) == (0, MANUAL.count(">>>"))


def test_the_manual_lists_every_address(served):
    paths = requests.get(f"{served.url}/api/v1/schema/").json()["paths"]
    assert not [path for path in paths if f"`{re.sub('{.*}', 'ID', path.removeprefix('/api/v1/'))}`" not in MANUAL]


def test_a_body_in_chunks_is_refused_and_not_taken_for_an_empty_one(served):
    headers = {"Authorization": f"Bearer {served.token}", "Content-Type": "application/json"}
    assert requests.post(f"{served.url}/api/v1/score/", iter([b'{"age": 50}']), headers=headers).status_code == 411


def test_a_token_from_the_page_runs_the_references_example_with_no_internet(served, open_page):
    page, asked = open_page(served, "records", PASSWORD), []
    page.goto("/api/v1/tokens/")
    page.get_by_label("What it is for").fill("Trying it out")
    page.get_by_role("button", name="Make token").click()
    token = page.get_by_label("It cannot be shown again").input_value()
    assert_accessible(page)

    page.on("request", lambda request: asked.append(request.url))
    page.get_by_role("link", name="REST reference").click()
    for screen in SCREENS:
        page.set_viewport_size(screen)
        assert_accessible(page)
    page.get_by_role("link", name="Score one person or many").click()
    page.evaluate("document.querySelectorAll('main details').forEach(each => each.open = true)")
    page.set_viewport_size(SCREENS[0])
    assert_accessible(page)
    assert "raises the risk" in shell(served, page.locator("pre").first.inner_text(), TOKEN=token)
    assert all(url.startswith((served.url, "data:")) for url in asked)


def test_schemathesis_finds_nothing(served, tmp_path):
    patient = {"name": "Uche Example", "sex": "female", "age": 40}
    headers = {"Authorization": f"Bearer {served.token}"}
    requests.post(f"{served.url}/api/v1/patients/", json=patient, headers=headers).raise_for_status()
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    variables = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("real_ids.py")), "TOKEN": served.token}
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{served.url}/api/v1/schema/"]
    command += ["--header", f"Authorization: Bearer {served.token}", "--checks", "all", "--seed", "1"]
    command += ["--max-examples", "10", "--no-shrink", "--suppress-health-check", "all", "--request-timeout", "60"]
    run = subprocess.run(
        command, cwd=tmp_path, env=served.environment | variables | {"URL": served.url}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
