"""`diascreen import` and `diascreen export`, in this process and on new stores."""

import io
import json
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from clinic.accounts.models import Facility
from clinic.cli import _django, main
from patients.models import Patient
from tests.support.installations import Installation, wait_for

MANUAL = (Path(__file__).parents[3] / "docs" / "spreadsheets.md").read_text("utf-8")


@pytest.fixture
def command(facility, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, on the test's database."""
    monkeypatch.setattr(_django, "open_clinic", lambda create=False: None)
    monkeypatch.chdir(tmp_path)

    def run(line, text=None):
        if text:
            Path("list.csv").write_text(text)
        return main(shlex.split(line)), *capsys.readouterr()

    return run


def test_the_manuals_examples(command, tmp_path):
    for name, text in re.findall(r"```csv (\S+)\n(.*?)```", MANUAL, re.DOTALL):
        (tmp_path / name).write_text(text)
    examples = re.findall(r"^\$ (?:DIASCREEN_DATA=(\S+) )?diascreen (.*)\n((?:[^$`].*\n)*)", MANUAL, re.MULTILINE)
    assert len(examples) == MANUAL.count("\n$ ") > 0
    for folder, line, expected in examples:
        if folder:
            done = Installation(tmp_path, DIASCREEN_DATA=folder).run(*shlex.split(line), cwd=tmp_path)
            code, out, err = done.returncode, done.stdout, done.stderr
        else:
            code, out, err = command(line)
        assert code == 0, err
        assert all(part in out for part in expected.splitlines()), out
    assert (tmp_path / "refused.xlsx").exists()


def test_an_import_that_is_killed_resumes(tmp_path):
    rows = (f"Person {n:x}x,F,40,2024-03-14,70" for n in range(400))
    (tmp_path / "list.csv").write_text("\n".join(["Name,Sex,Age,Date,Pulse", *rows]))
    clinic = Installation(tmp_path)
    clinic.run("adduser", "ada", "--role", "nurse", check=True)
    with closing(sqlite3.connect(tmp_path / "data" / "diascreen.sqlite3", isolation_level=None)) as database:

        def count(table):
            return database.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]

        count("patients_visit")  # with the store in use, the import writes in short turns
        with subprocess.Popen(clinic.command("import", tmp_path / "list.csv"), env=clinic.environment) as process:
            wait_for(lambda: count("patients_visit"))
            process.kill()
        assert count("patients_visit") < 400
    counts = json.loads(clinic.run("import", tmp_path / "list.csv", "--json").stdout)
    assert [counts[name] for name in ("patients", "visits", "already_there")] == [400, 400, 0]
    with closing(sqlite3.connect(tmp_path / "data" / "diascreen.sqlite3")) as database:
        assert [count(table) for table in ("patients_patient", "patients_visit", "imports_import")] == [400, 400, 1]
    assert clinic.run("verify").returncode == 0


def test_a_danger_is_reported_in_text_and_json_and_a_dry_run_saves_nothing(command):
    text = f"Name,Sex,Age,Date,RBS (mg/dL)\nAda,F,50,{datetime.now(UTC).date()},25"
    _code, out, err = command("import list.csv --dry-run --json", text)
    assert json.loads(out)["dangers"] == [{"line": 2, "reading": "Very low glucose: 25 mg/dL"}]
    assert "DANGER" in err
    assert not Patient.objects.exists()
    assert "Tell a doctor now:\n  line 2: Very low glucose" in command("import list.csv")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import list.csv", "--date-order dmy"),
        ("import missing.csv", "cannot be read"),
        ("import list.csv --rejected list.csv", "is the input file"),
        ("import list.csv --user admin", "no active nurse or doctor"),
        ("import list.csv --date-order dmy --date 2999-01-01", "in the future"),
        ("export list.csv", "--replace"),
        ("export nowhere/out.csv", "cannot be written"),
    ],
)
def test_what_stops_a_command_is_named(command, admin, line, message):
    code, out, err = command(line, "Name,Sex,Age,Date,Pulse\nAda,F,50,03/04/2024,70")
    assert (code, out, message in err) == (1, "", True)
    assert not Patient.objects.exists()


def test_of_several_facilities_one_must_be_named(command, nurse):
    other = Facility.objects.create(name="Other")
    assert "--facility" in command("import list.csv", "Name,Sex,Age\nAda,F,50")[2]
    command("import list.csv --facility other")
    command("import list.csv --user Nurse")
    assert [(p.facility, p.registered_by.is_command_line) for p in Patient.objects.order_by("pk")] == [
        (other, True),
        (nurse.facility, False),
    ]


def test_an_unusual_value_is_saved_only_once_confirmed(command):
    _code, out, _err = command("import list.csv", "Name,Sex,Age,Date,Weight (kg)\nAda,F,50,2024-03-14,210")
    assert all(text in out for text in ("line 2: Weight 210 kg is unusual.", "pass --confirm-unusual"))
    assert not Patient.objects.exists()
    assert "New visits: 1" in command("import list.csv --confirm-unusual")[1]


def test_a_console_with_few_letters_still_gets_the_outcome(command, monkeypatch):
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert command("import list.csv", "Name,Sex,Age,Date,Pulse\nAda,F,50,2024-03-14,fast")[0] == 0
    assert b"line 2: Pulse" in console.buffer.getvalue()
