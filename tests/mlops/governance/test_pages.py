import json
from datetime import timedelta
from uuid import uuid4

import numpy as np
import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from mlops.governance.models import DriftAlert
from mlops.governance.services import auditing, exchange, gating, retraining
from predictions.models import ModelVersion
from predictions.services import versions
from tests.mlops.cohorts import MODEL, made_up, read_high, store
from tests.support.people import signed_in
from tests.support.records import run_jobs

PAGES = ("overview", "audit", "drift", "versions", "thresholds")
OTHER = MODEL.recalibrated(0.3).to_json()


@pytest.fixture
def client(admin):
    return signed_in(admin)


def text(client, name, *arguments, **query):
    return client.get(reverse(name if name == "home" else f"governance:{name}", args=arguments), query).text


def upload(client, content):
    file = SimpleUploadedFile("model.json", content if isinstance(content, bytes) else json.dumps(content).encode())
    return client.post(reverse("governance:import"), {"file": file, "csrfmiddlewaretoken": uuid4()}, follow=True)


def test_an_empty_clinic_is_told_that_it_is_too_early(client):
    assert "has not been audited yet" in text(client, "overview")
    client.post(reverse("governance:audit"))
    run_jobs()
    assert "Needs 10 more confirmed cases, 10 more random-check results" in text(client, "overview")
    assert "too early to tell" in text(client, "drift")
    assert not any("100%" in text(client, name) for name in PAGES)


@pytest.mark.parametrize(
    ("flagged", "others", "answer"), [(1.5, 0.5, "is doing well"), (1, 3, "misses too many"), (0.3, 0.1, "overstates")]
)
def test_the_first_sentence_follows_the_evidence(client, facility, flagged, others, answer):
    def odds(inputs):
        return np.where(MODEL.score_columns(inputs).risk >= MODEL.cutoffs.high, flagged, others)

    store(made_up(2500, odds=odds, chance=1, attendance=1)[0], facility)
    auditing.run_audit()
    assert answer in text(client, "overview") and answer in text(client, "home")


def test_an_old_audit_does_not_say_that_nothing_has_drifted(client, facility):
    store(made_up(1500)[0], facility)
    audit = auditing.run_audit()
    assert "No clear change" in text(client, "drift")
    audit.at -= timedelta(days=5)
    audit.save()
    assert "several days old" in text(client, "drift")


def test_the_model_is_not_called_well_while_a_meter_is_astray(client, facility):
    def odds(inputs):
        return np.where(MODEL.score_columns(inputs).risk >= MODEL.cutoffs.high, 1.5, 0.5)

    store(made_up(2500, odds=odds, chance=1, attendance=1)[0], facility)
    auditing.run_audit()
    today = timezone.localdate()
    what = {"setting": "meter", "kind": "level", "measure": "glucose", "is_up": False, "before": 99, "now": 80}
    alert = DriftAlert.objects.create(facility=facility, count=250, since=today, last_seen=today, **what)
    assert "results may be wrong" in text(client, "overview")
    client.post(reverse("governance:acknowledge", args=[alert.uuid]))
    assert "results may be wrong" in text(client, "overview")
    DriftAlert.objects.update(last_seen=today - timedelta(days=1))
    assert "nothing to do" in text(client, "overview")


def test_an_alert_stays_on_the_home_page_until_acknowledged_and_is_not_raised_twice(client, facility):
    store(read_high(made_up(1500)[0]), facility)
    auditing.run_audit()
    assert "Meter B at Test Clinic reads glucose about" in text(client, "home")
    assert "control solution" in text(client, "home")
    client.post(reverse("governance:acknowledge", args=[DriftAlert.objects.get().uuid]))
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        auditing.run_audit()
    assert "Meter B" not in text(client, "home") and DriftAlert.objects.count() == 1
    assert "still there" in text(client, "drift")


def test_pages_read_no_patients_rows(client, admin, facility):
    store(made_up(1200, odds=3)[0], facility)
    auditing.run_audit()
    version = retraining.retrain(by=admin).candidate
    with CaptureQueriesContext(connection) as queries:
        pages = [text(client, name) for name in PAGES] + [text(client, "version", version.uuid)]
    assert not [query for query in queries if "governance_label" in query["sql"] or "patients_" in query["sql"]]
    assert "nobody changes band" in pages[-1] and "Of every 1,000 people screened" in pages[-2]
    for by, group in {"sex": "Female", "age_band": "Age 60+", "facility": "Test Clinic", "version": "(v"}.items():
        assert group in text(client, "audit", by=by).split("Everyone")[1]


def test_moving_the_thresholds_makes_a_checked_candidate(client):
    url = reverse("governance:thresholds")
    assert "cannot start above" in client.post(url, {"medium": "0.05", "high": "0.02"}).text
    assert "already in use" in client.post(url, {"medium": "0.01", "high": "0.03"}).text
    page = client.post(url, {"medium": "0.01", "high": "0.02"}).url
    run_jobs()
    version = ModelVersion.objects.latest("pk")
    assert (version.high_from, version.is_active) == (0.02, False)
    assert version.card["metrics"]["with_glucose"]["cases_in_high"] is None
    form = {"report": version.gate_reports.get().uuid, "reason": "<b>More tests</b>"}
    assert "gate does not allow" in client.post(page, form).text
    client.post(page, form | {"override": "on"})
    assert versions.active_version() == version
    assert "&lt;b&gt;More tests" in text(client, "versions")


def test_a_rollback_posted_twice_goes_back_once(client, admin):
    first = versions.active_version()
    for shift in (0.1, 0.2):
        version = exchange.import_version(by=admin, content=json.dumps(MODEL.recalibrated(shift).to_json()).encode())
        activation = gating.activate(by=admin, report=gating.run_gate(version), reason="A trial", override=True)
    for _ in range(2):
        client.post(reverse("governance:roll-back"), {"undoing": activation.uuid})
    assert versions.active_version() not in (first, version)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_imported_model_is_a_candidate_and_exports_as_it_came(client, encoding):
    upload(client, json.dumps(OTHER, ensure_ascii=False).encode(encoding))
    run_jobs()
    version = ModelVersion.objects.get(origin="imported", is_active=False)
    assert version.gate_reports.get().verdict == "too_little"
    exported = client.get(reverse("governance:export", args=[version.uuid]))
    assert exported.json()["submodels"] == OTHER["submodels"]
    assert "already here" in upload(client, exported.content).text
    assert "the sender" in client.get(version.get_absolute_url()).text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,age", "not JSON at line 1"),
        (b"\x80\x04\x95pickle", "not JSON text"),
        (b"[" * 100_000, "not JSON text"),
        (b" " * 2_000_001, "over 2 MB"),
        ({"a": 1}, "not a DiaScreen model"),
        (json.dumps(OTHER).replace('"pulse"', '"shoe_size"').encode(), "shoe_size"),
        (json.dumps(OTHER).replace('"high": 0.03', '"high": 0.03, "high": 0.3').encode(), "twice"),
        (OTHER | {"cutoffs": {"medium": 0.5, "high": 0.1}}, "cut-offs"),
        (OTHER | {"card": {"name": "a\x00"}}, "not text"),
        (OTHER | {"card": {"notes": [["\ud800"]]}}, "not text"),
        (OTHER | {"card": {"subgroups": 3}}, "card"),
        (OTHER | {"card": {"metrics": {"everyone": {"auroc": "high"}}}}, "card"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(client, content, message):
    assert message in upload(client, content).text.partition('id="problems"')[2]
    assert not ModelVersion.objects.filter(origin="imported").exists()
