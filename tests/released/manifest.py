"""What a clinic holds, written down when it is made, and the proof that it holds the same later.

Both run inside that clinic. A release that renames or reshapes a field adapts `prove` to find it, never a manifest.
"""

import hashlib
import json
import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
import time_machine
from django.apps import apps
from django.db.models import IntegerField, Max
from django.test import Client
from django.utils import timezone

from clinic.accounts.models import User
from clinic.audit import verifying
from clinic.crypto.fields import encrypted_fields
from clinic.jobs import running
from mlops.lab.models import Blob
from patients.clinical import stored
from patients.imports.models import Upload
from patients.imports.services import content_of
from patients.models import Patient
from patients.search.query import find
from predictions.models import ModelVersion, Screening
from predictions.scoring.assess import assess
from predictions.services import versions
from tests.support.authenticator import code_for
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, LOW, add_visit, observed, register

# Libraries' own tables, the workers' signs of life, and keys that a restore wraps afresh.
LEFT_OUT = ("auth.", "axes.", "contenttypes.", "jobs.Heartbeat", "crypto.WrappedKey")
# An upgrade rebuilds these, and scores again a visit whose inputs a later release reads differently.
DERIVED = ("predictions.WorkItem", "predictions.Tally", "predictions.MonthlyCount", "governance.Label")
# A backup, a restore and an upgrade add to these.
MAY_GROW = ("audit.", "jobs.Job", "operations.Backup", "predictions.ModelVersion", "predictions.Screening")
PEOPLE = [{"age": age, "sex": "female", **body} for age in (30, 65) for body in (LOW, HIGH_BY_MODEL, HIGH_BY_RULE)]


def show():
    models = [model for model in apps.get_models() if not model._meta.label.startswith(LEFT_OUT)]
    people = [stored.to_json(observed(**person)) for person in PEOPLE]
    patients = Patient.objects.visible_to(User.objects.get(username="all")).filter(merged_into=None)
    found = {
        "made_at": timezone.now().isoformat(),
        "tables": {model._meta.label: _table(model) for model in models},
        "patients": {str(patient.uuid): [patient.name, patient.number, patient.phone] for patient in patients},
        "notes": {model._meta.label: _notes(model) for model in models if "note" in encrypted_fields(model)},
        "files": _files(),
        "people": people,
        "risks": {str(version.uuid): _risks(version, people) for version in ModelVersion.objects.all()},
    }
    assert {"additive", "joblib"} < set(ModelVersion.objects.values_list("kind", flat=True))
    print(json.dumps(found))


def prove(path):
    manifest = json.loads(Path(path).read_text("utf-8"))
    user = User.objects.get(username=manifest["secrets"]["username"])
    _prove_rows(manifest)
    _prove_search(manifest, user)
    _prove_models(manifest)
    _prove_sign_in(manifest)
    visit = add_visit(user, register(user, "Newcomer Fictional"), **HIGH_BY_MODEL)
    running.run(visit.screenings.get().job_id)
    assert 0 < visit.screenings.get().risk < 1 and visit.screenings.get().version.kind == "joblib"
    assert verifying.verify().findings == []


def _prove_rows(manifest):
    for label, then in manifest["tables"].items():
        model = apps.get_model(label)
        if label in DERIVED:
            assert model.objects.exists(), label
            continue
        now = _table(model, then["last"] if label.startswith(MAY_GROW) else None)
        assert now["rows"] == then["rows"], f"{label} has {now['rows']} rows, and had {then['rows']}"
        changed = [name for name, digest in then["fields"].items() if now["fields"].get(name) != digest]
        changed = [name for name in changed if (label, name) != ("predictions.Screening", "is_current")]
        assert not changed, f"{label} differs in {changed}"
    for label, notes in manifest["notes"].items():
        assert _notes(apps.get_model(label)) == notes, label
    assert _files() == manifest["files"]


def _prove_search(manifest, user):
    for uuid, (name, number, phone) in manifest["patients"].items():
        half_typed = re.sub(r" ([A-Za-z]{2})\S*$", r" \1", name)
        for text in filter(None, (name, half_typed, number, phone)):
            assert (uuid, name) in [(str(found.uuid), found.name) for found in find(user, text)], text


def _prove_models(manifest):
    for uuid, risks in manifest["risks"].items():
        version = ModelVersion.objects.get(uuid=uuid)
        same = {"abs": 1e-9 if version.kind == "additive" else 0.005}  # as near as a refit must come
        assert _risks(version, manifest["people"]) == pytest.approx(risks, **same), version
        scored = list(Screening.objects.filter(version=version).exclude(risk=None).values_list("observations", "risk"))
        assert _risks(version, [row[0] for row in scored]) == pytest.approx([row[1] for row in scored], **same), version


def _prove_sign_in(manifest):
    secrets = manifest["secrets"]
    for code in (code_for(secrets["authenticator"], steps_ahead=1), secrets["recovery_code"]):
        browser = Client(headers={"Host": "localhost"})
        asked = browser.post("/sign-in/", {"username": secrets["username"], "password": secrets["password"]})
        assert browser.post(asked.url, {"code": code}).status_code == 302
    for uuid, (_name, number, _phone) in list(manifest["patients"].items())[::5]:
        assert number[-3:] in browser.get(f"/patients/{uuid}/").text
    for page in ("/", "/recall/", "/dashboard/", "/models/", "/models/audit/", "/lab/", "/imports/", "/audit/"):
        assert browser.get(page).status_code == 200, page
    with time_machine.travel(datetime.fromisoformat(manifest["made_at"])):  # before the token expired
        program = Client(headers={"Host": "localhost", "Authorization": f"Bearer {secrets['token']}"})
        assert program.get("/api/v1/patients/").status_code == 200


def _table(model, last=None):
    """A digest of each column, decrypted, so that a later release may add columns."""
    rows = model._base_manager.all() if last is None else model._base_manager.filter(pk__lte=last)
    columns = {
        field.attname: sorted(f"{row.pk} {_plain(getattr(row, field.attname))}" for row in rows)
        for field in model._meta.concrete_fields
    }
    return {
        "rows": len(rows),
        "last": rows.aggregate(last=Max("pk"))["last"] or 0 if isinstance(model._meta.pk, IntegerField) else None,
        "fields": {name: _digest("\n".join(values).encode()) for name, values in columns.items()},
    }


def _plain(value):
    """The same from SQLite and from Postgres."""
    if isinstance(value, bytes | memoryview):
        return _digest(value)
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    text = json.dumps(value, default=str)
    return json.dumps(json.loads(text, parse_int=float, parse_float=lambda number: float(number) + 0), sort_keys=True)


def _digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def _notes(model):
    return {str(row.uuid): row.note for row in model._base_manager.all() if row.note}


def _files():
    uploads = [content_of(upload.run) for upload in Upload.objects.all()]
    return sorted(map(_digest, (*uploads, *(blob.read() for blob in Blob.objects.all()))))


def _risks(version, people):
    return [assess(versions.load(version), stored.from_json(person)).risk for person in people]
