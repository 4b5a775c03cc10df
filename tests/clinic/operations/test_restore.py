"""Backups made and restored by the commands, between installations that share nothing."""

import base64
import json
import textwrap

import pytest

from tests.support.installations import Installation, hospital_services

# An app whose second migration stands for a later release.
MODELS = """
    from django.db import models
    class Odd(models.Model):
        {name} = models.TextField()
        at = models.DateTimeField(null=True)
        span = models.DurationField(null=True)
        amount = models.DecimalField(max_digits=12, decimal_places=4, null=True)
        ratio = models.FloatField(null=True)
        content = models.JSONField(null=True)
        blob = models.BinaryField(null=True)
        others = models.ManyToManyField("self")
"""
RENAME = """
    from django.db import migrations
    class Migration(migrations.Migration):
        dependencies = [("extra", "0001_initial")]
        operations = [migrations.RenameField("odd", "old_name", "new_name")]
"""
FILL = r"""
    from datetime import UTC, datetime, timedelta
    from clinic.accounts.services import create_admin
    from clinic.audit import seals
    from tests.support.records import HIGH_BY_RULE, add_result, add_visit, register, run_jobs
    user = User(username="all", roles=["nurse", "doctor"])
    create_admin(user=user, password="a long test password", facility=Facility(name="Clinic", time_zone="Asia/Dhaka"))
    for name in ("Ọkafọ Ada", "রহিম উদ্দিন"):
        patient = register(user, name, phone="0803 555 0100")
        add_visit(user, patient, **HIGH_BY_RULE)
        add_result(user, patient, "fasting", "126.5 mg/dL")
    run_jobs()
    add_visit(user, patient, weight="70,5 kg", height="177 cm", waist="80 cm")  # its job is still waiting
    empty = Odd.objects.create(id=7, old_name="")
    Odd.objects.create(
        old_name="tab\t line\n \\N 'quote' \"é😀\"", at=datetime(1999, 12, 31, 23, 59, 59, 999001, UTC),
        span=timedelta(days=-3, microseconds=1), amount="12345678.1001", ratio=0.1 + 0.2,
        content={"a": [None, 1.5, "null"]}, blob=bytes(range(256)) * 4000,
    ).others.add(empty)
"""
# What the tables hold, as the application reads it. Only what a restore itself adds or changes is left out.
CONTENTS = """
    import hashlib, json
    from django.apps import apps
    found = {}
    for model in apps.get_models(include_auto_created=True):
        if model not in (WrappedKey, Backup, Verification):
            rows = model._base_manager.order_by(*(field.attname for field in model._meta.pk_fields))
            if model is Event:
                rows = rows.exclude(action__startswith="backup.").filter(seal=1)
            rows = Seal.objects.filter(number=1) if model is Seal else rows
            plain = lambda value: bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
            text = json.dumps(list(rows.values_list()), default=plain, sort_keys=True)
            found[model._meta.db_table] = [rows.count(), hashlib.sha256(text.encode()).hexdigest()]
    print(json.dumps(found))
"""
GO_ON = """
    from django.contrib.auth.hashers import check_password
    from clinic.audit.verifying import verify
    from tests.support.records import LOW, add_visit, register, run_jobs
    user = User.objects.get(username="all")
    assert check_password("a long test password", user.password)
    assert [patient.name for patient in Patient.objects.order_by("pk")] == ["Ọkafọ Ada", "রহিম উদ্দিন"]
    add_visit(user, register(user), **LOW)
    run_jobs()
    assert [screening.status for screening in Screening.objects.filter(is_current=True)] == ["done"] * 4
    assert Odd.objects.create().pk == 9
    verification = verify()
    assert verification.passed and verification.tail_checked, verification.findings
"""


def release(folder, column):
    (folder / "extra/migrations").mkdir(parents=True)
    (folder / "extra/migrations/__init__.py").touch()
    (folder / "extra/models.py").write_text(textwrap.dedent(MODELS.format(name=column)))
    (folder / "release.py").write_text("from clinic.settings import *\nINSTALLED_APPS = [*INSTALLED_APPS, 'extra']")
    return {"PYTHONPATH": str(folder), "DJANGO_SETTINGS_MODULE": "release"}


def succeeded(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A clinic on the earlier release, with its `key`, `backup` and `contents`, and the `earlier` and `later` code."""
    folder = tmp_path_factory.mktemp("source")
    earlier, later = release(folder / "earlier", "old_name"), release(folder / "later", "new_name")
    clinic = Installation(folder, **earlier)
    clinic.python(
        """
    from django.core.management import call_command
    call_command("makemigrations", "extra", verbosity=0)
    call_command("migrate", verbosity=0)"""
        + FILL
    )
    first = (folder / "earlier/extra/migrations/0001_initial.py").read_text()
    (folder / "later/extra/migrations/0001_initial.py").write_text(first)
    (folder / "later/extra/migrations/0002_rename.py").write_text(textwrap.dedent(RENAME))
    clinic.earlier, clinic.later, clinic.backup = earlier, later, folder / "backup.age"
    clinic.without_key = clinic.run("process", "prepare", env=clinic.environment | later)
    clinic.key = succeeded(clinic.run("recovery-key"))
    succeeded(clinic.run("backup", clinic.backup))
    clinic.contents = json.loads(clinic.python(CONTENTS))
    return clinic


def test_the_command_prints_the_key_alone_and_keeps_none_of_it(source):
    assert source.key.startswith("AGE-SECRET-KEY-1") and len(source.key) == 75
    stored = b"".join(file.read_bytes() for file in (source.folder / "data").rglob("*") if file.is_file())
    assert source.key[20:40].encode() not in stored.upper()


def test_a_bare_machine_with_a_later_release_gets_the_whole_clinic(source, tmp_path):
    bare = Installation(tmp_path, **source.later)
    as_copied = " ".join(textwrap.wrap(source.key.lower().replace("0", "o"), 5, break_on_hyphens=False))
    assert "with 2 patients" in succeeded(bare.run("restore", source.backup, input=as_copied))
    assert json.loads(bare.python(CONTENTS + GO_ON)) == source.contents
    assert source.contents["patients_visit"][0] == 3


def test_a_clinic_grows_into_postgres_and_comes_back(source, tmp_path):
    master_key = base64.b64encode(bytes(range(32))).decode()
    given = {"DIASCREEN_RECOVERY_KEY": source.key, **source.earlier}
    with hospital_services() as services:
        hospital = Installation(tmp_path / "hospital", DIASCREEN_MASTER_KEY=master_key, **services, **given)
        succeeded(hospital.run("process", "prepare"))  # started, but with nobody in it
        succeeded(hospital.run("restore", source.backup))
        succeeded(hospital.run("backup", tmp_path / "again.age"))
        assert json.loads(hospital.python(CONTENTS + GO_ON)) == source.contents
        assert "add --replace" in hospital.run("restore", source.backup).stderr
    small = Installation(tmp_path / "small", **given)
    succeeded(small.run("restore", tmp_path / "again.age"))
    assert json.loads(small.python(CONTENTS)) == source.contents


def test_an_upgrade_backs_up_first_and_can_be_undone(source, tmp_path):
    assert source.without_key.returncode == 1
    assert "has changed nothing. There is no recovery key" in source.without_key.stderr

    clinic = Installation(tmp_path, DIASCREEN_RECOVERY_KEY=source.key, **source.earlier)
    clinic.copy_store(source)
    succeeded(clinic.run("process", "prepare", env=clinic.environment | source.later))
    (before,) = (tmp_path / "data/backups").glob("*-upgrade.age")
    assert "A later release of DiaScreen has upgraded" in clinic.run("process", "prepare").stderr

    (database := tmp_path / "data/diascreen.sqlite3").write_bytes(b"damaged" * 1000)
    assert "add --replace" in clinic.run("restore", before).stderr
    assert "is kept in replaced-" in succeeded(clinic.run("restore", before, "--replace"))
    assert json.loads(clinic.python(CONTENTS)) == source.contents
    assert next(tmp_path.glob(f"data/replaced-*/{database.name}")).read_bytes().startswith(b"damaged")


def test_a_damaged_file_is_refused_before_anything_is_written(source, tmp_path):
    (cut := tmp_path / "cut.age").write_bytes(source.backup.read_bytes()[:-1])
    refused = Installation(tmp_path, **source.earlier).run("restore", cut, input=source.key)
    assert refused.returncode == 1 and "damaged or cut short" in refused.stderr
    assert not {"diascreen.sqlite3", "master.key"} & {file.name for file in tmp_path.rglob("*")}
