"""The store in tests/released/0.1.0-care keeps its import keys, settled alerts and joblib model after an upgrade."""

import json
import tarfile

import pytest

from tests.support.installations import ROOT, Installation

FIXTURE_DIRECTORY = ROOT / "tests" / "released" / "0.1.0-care"


@pytest.fixture(scope="module")
def upgraded_store(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("care-store"))
    with tarfile.open(FIXTURE_DIRECTORY / "store.tar.xz") as archive:
        archive.extractall(installation.folder / "data", filter="data")
    process = installation.run("verify")  # any command upgrades the store
    assert process.returncode == 0, process.stdout + process.stderr
    return installation


@pytest.mark.parametrize(
    ("file_name", "options", "row_count"), [("register.csv", [], 6), ("results.csv", ["--results"], 2)]
)
def test_repeated_import_adds_nothing(upgraded_store, file_name, options, row_count):
    process = upgraded_store.run("import", FIXTURE_DIRECTORY / file_name, "--json", *options)
    assert process.returncode == 0, process.stderr
    counts = json.loads(process.stdout)
    assert [counts[name] for name in ("patients", "visits", "results", "already_there")] == [0, 0, 0, row_count]


def test_settled_alerts_stay_settled(upgraded_store):
    output = upgraded_store.python("""
        import json
        from patients.record import load_record
        records = {patient.name: load_record(patient) for patient in Patient.objects.all()}
        print(json.dumps({name: len(record.open_alerts) for name, record in records.items()}))
    """)
    open_alert_counts = json.loads(output)
    names = ("Abena Openalert", "Bayo Treated", "Chidi Referred")
    assert [open_alert_counts[f"{name} Fictional"] for name in names] == [1, 0, 0]


def test_joblib_model_is_refitted_without_unpickling_and_scores_the_same(upgraded_store):
    """The 0.1.0 pickle holds module paths, so the package version alone must prevent loading it."""
    output = upgraded_store.python("""
        import json
        from dataclasses import replace
        from mlops.ml.stored import library_versions
        from patients.clinical import stored
        from predictions.scoring.assess import assess
        from predictions.services import versions
        model = versions.load(versions.active_version())
        libraries = library_versions() | {"diascreen": model.stored.facts["libraries"]["diascreen"]}
        screenings = Screening.objects.filter(version=versions.active_version()).exclude(risk=None)
        print(json.dumps({
            "is_loadable": replace(model.stored, facts={"libraries": libraries}).is_loadable,
            "stored_risks": [row.risk for row in screenings],
            "risks": [assess(model, stored.from_json(row.observations)).risk for row in screenings],
            "refit_problems": [refit.problem for refit in Refit.objects.all()],
        }))
    """)
    result = json.loads(output)
    assert not result["is_loadable"]
    assert result["refit_problems"] == [""]
    assert len(result["risks"]) > 10
    assert result["risks"] == pytest.approx(result["stored_risks"], abs=1e-4)


def read_lists(installation, days_later):
    """Return the kinds of work on the doctor's Today and in the whole of Recall, by the patient's second name."""
    made_at = json.loads((FIXTURE_DIRECTORY / "manifest.json").read_text())["made_at"]
    output = installation.python(f"""
        import datetime, json, time_machine
        from predictions import worklists
        from tests.support.records import run_jobs
        run_jobs()
        user, lists = User.objects.get(username="all"), {{"today": {{}}, "recall": {{}}}}
        with time_machine.travel(datetime.datetime.fromisoformat({made_at!r}) + datetime.timedelta({days_later})):
            today = worklists.Today(user)
            pages = [("today", today.read_page(section)) for section in today.sections if section.name != "CALLS"]
            for name, page in [*pages, ("recall", worklists.recall(user, until=datetime.date.max, size=500))]:
                for lead, items in page.rows:
                    lists[name].setdefault(lead.patient.name.split()[1], []).extend(item.kind for item in items)
        print(json.dumps(lists))
    """)
    return json.loads(output)


def test_upgrade_keeps_open_work_and_applies_care_plan(upgraded_store):
    lists = read_lists(upgraded_store, days_later=0)
    expected = {
        "Openalert": "danger",
        "Openflag": "flag",
        "Booked": "test",
        "Highpressure": "high_pressure",
        "Twodays": "high_pressure",
        "Reported": "says_diagnosed",
    }
    assert {name: lists["today"][name][0] for name in expected} == expected
    assert not {"danger", "high_pressure"} & {*lists["recall"].get("Treated", []), *lists["recall"]["Referred"]}
    assert "flag" not in lists["recall"]["Rescreen"] + lists["recall"]["Sameday"]
    assert lists["recall"]["Retyped"] == ["follow_up"]


def test_readings_over_30_days_old_are_in_recall_only(upgraded_store):
    lists = read_lists(upgraded_store, days_later=31)
    for name in ("Highpressure", "Twodays"):
        assert "high_pressure" in lists["recall"][name] and "high_pressure" not in lists["today"].get(name, [])
    assert lists["today"]["Openalert"] == ["danger"]
