"""What packaging can break. `.ci/wheel` runs these against the installed wheel."""

import re

import requests

from tests.support.forms import Visitor
from tests.support.installations import ROOT, wait_for

PACKAGES = ("clinic", "patients", "predictions", "mlops")


def signed_in(demo, name):
    person = Visitor(demo.url)
    person.submit("/sign-in/", username=name, password="demo")
    return person


def test_a_nurse_saves_a_visit_and_a_worker_scores_it(demo):
    nurse = signed_in(demo, "nurse")
    vitals = nurse.submit("/patients/new/", name="Wilhelmina Packwood", sex="female", age=62).url
    # High by the model alone. A low score would sometimes be drawn for a random check.
    visit = nurse.submit(vitals, height=160, weight=105, waist=125, family_diabetes="yes", hypertension="yes").url
    wait_for(lambda: "/outcome/" not in nurse.open(visit).text, 60)  # the page polls until it has the score
    assert "Flagged" in nurse.pages[-1].text
    assert re.search(r'class="figure">[^<]*\d%', signed_in(demo, "doctor").open(visit).text)


def test_every_static_file_is_served(demo):
    for folder in (folder for package in PACKAGES for folder in (ROOT / package).rglob("static")):
        for file in filter(lambda file: file.is_file(), folder.rglob("*")):
            served = requests.get(f"{demo.url}/static/{file.relative_to(folder).as_posix()}")
            assert served.content == file.read_bytes(), file
    admin = signed_in(demo, "admin")
    pages = [admin.open(path) for path in ("/", "/models/", "/lab/", "/system/", "/api/v1/docs/")]
    linked = {path for page in pages for path in re.findall(r'"(/static/[^"]+)"', page.text)}
    assert all(page.response.ok for page in pages) and any("htmx" in path for path in linked)
    assert [path for path in linked if not requests.get(demo.url + path).ok] == []
