import errno
import io
import json
import random
import threading
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.apps import apps
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from clinic.cli import main
from clinic.jobs import running, services
from clinic.jobs.models import Job
from clinic.operations import OperatorProblem, schema
from clinic.operations.backups import archive, automatic, making, recovery, restoring
from clinic.operations.models import Backup, RecoveryKey
from tests.support.records import LOW, add_visit, register

SECRET, PUBLIC = recovery.generate()
IDENTITY = recovery.parse(SECRET)


def packed(lines):
    archive.write(file := io.BytesIO(), lines, IDENTITY.to_public())
    return file.getvalue()


def unpacked(content, identity=IDENTITY):
    with archive.reading(io.BytesIO(content), identity) as lines:
        return list(lines)


def noise(size):
    return random.Random(size).randbytes(size).hex().encode()


SAMPLE = packed(noise(30_000 + number) for number in range(5))


@pytest.fixture
def folder(settings, tmp_path, transactional_db):
    settings.BACKUP_FOLDER = tmp_path
    recovery.adopt(by=None, public=PUBLIC)
    return tmp_path


def run_backup_job():
    running.run((job := services.enqueue("backup")).pk)
    return Job.objects.get(pk=job.pk)


@given(place=st.integers(0, 300) | st.integers(-150_000, -2), how=st.sampled_from(["flip", "cut", "insert"]))
def test_any_damage_is_noticed(place, how):
    middle = {"flip": bytes([SAMPLE[place] ^ 1]), "insert": b"x" + SAMPLE[place : place + 1]}
    with pytest.raises(OperatorProblem):
        unpacked(SAMPLE[:place] + (b"" if how == "cut" else middle[how] + SAMPLE[place + 1 :]))


def test_a_wrong_key_a_mistyped_key_and_a_wrong_file_are_told_apart():
    assert len(unpacked(SAMPLE)) == 5
    with pytest.raises(OperatorProblem, match="made for another key"):
        unpacked(SAMPLE, recovery.parse(recovery.generate()[0]))
    with pytest.raises(OperatorProblem, match="character is wrong"):
        recovery.parse(SECRET[:-1])
    for content in (b"name,age\n", packed([b"someone's letter"]), packed([])):
        with pytest.raises(OperatorProblem, match="not a DiaScreen backup"):
            restoring.inspect(io.BytesIO(content), IDENTITY)


@pytest.mark.parametrize(("form", "migration"), [(making.FORMAT + 1, "0001_initial"), (making.FORMAT, "9999_later")])
def test_a_later_releases_backup_is_refused(form, migration):
    lines = [{"format": form, "migrations": [["patients", migration]]}, {"counts": {}}]
    with pytest.raises(OperatorProblem, match="later release"):
        restoring.inspect(io.BytesIO(packed(map(archive.encode, lines))), IDENTITY)


@pytest.mark.parametrize(("size", "room"), [(10, 0), (100_000, 70_000), (2_000_000, 70_000)])
def test_a_disk_that_fills_at_any_point_fails_the_backup(size, room):
    class Small(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError, match="No space left"):
        archive.write(Small(), [noise(size)], IDENTITY.to_public())


def test_every_table_is_backed_up(db):
    found = {model._meta.db_table for model in schema.models_at(schema.applied())}
    assert found == set(connection.introspection.table_names()) - {"django_migrations"}
    assert found == {model._meta.db_table for model in apps.get_models(include_auto_created=True)}


def test_a_backup_holds_one_moment_and_holds_up_no_nurse(folder, nurse):
    add_visit(nurse, register(nurse), **LOW)
    saved = []

    def save_meanwhile(share):
        if len(saved) < 8:
            work = threading.Thread(
                target=lambda: (saved.append(add_visit(nurse, register(nurse), **LOW)), connection.close())
            )
            work.start()
            work.join()

    making.write(folder / "backup.age", Backup.Kind.COMMAND, save_meanwhile)
    lines = unpacked((folder / "backup.age").read_bytes())
    counts = json.loads(lines[-1])["counts"]
    assert (len(saved), counts["patients_patient"], counts["patients_visit"]) == (8, 1, 1)
    assert b"Okafor" not in b"".join(lines)


def test_backups_follow_the_clinics_night_and_the_last_few_are_kept(folder, facility, monkeypatch):
    monkeypatch.setitem(automatic.KEPT, Backup.Kind.NIGHTLY, 2)
    (folder / "someone else's.age").touch()
    with time_machine.travel(datetime(2030, 3, 1, 9, 30, tzinfo=UTC), tick=False) as clock:
        for _ in range(48):
            assert run_backup_job().status == "done"
            clock.shift(timedelta(hours=1))
    made = [f"{backup.at.astimezone(facility.zone):%d %H:%M}" for backup in Backup.objects.order_by("pk")]
    assert made == ["01 10:30", "02 01:30", "03 01:30"]
    assert sorted(file.name[:20] for file in folder.iterdir()) == [
        *("diascreen-2030-03-02", "diascreen-2030-03-03", "someone else's.age")
    ]


def write_each_minute(clock, kind, times):
    made = []
    for _ in range(times):
        clock.shift(timedelta(minutes=1))
        made.append(automatic.write(kind).file)
    return made


def test_backing_up_again_and_again_keeps_the_earlier_nights(folder, monkeypatch):
    monkeypatch.setitem(automatic.KEPT, Backup.Kind.NIGHTLY, 2)
    with time_machine.travel(datetime(2030, 3, 1, 9, 30, tzinfo=UTC), tick=False) as clock:
        yesterday = write_each_minute(clock, Backup.Kind.NIGHTLY, 1)
        clock.shift(timedelta(days=1))
        first, _, last = write_each_minute(clock, Backup.Kind.NIGHTLY, 3)
    assert sorted(folder.iterdir()) == [*yesterday, first, last]


def test_an_upgrade_that_keeps_failing_keeps_the_backup_from_before_it(folder, monkeypatch):
    with time_machine.travel(datetime(2030, 3, 1, 9, 30, tzinfo=UTC), tick=False) as clock:
        before = write_each_minute(clock, Backup.Kind.UPGRADE, 1)
        half_way = [*schema.applied(), ("patients", "0002_later")]
        monkeypatch.setattr(schema, "applied", lambda: half_way)
        first, *_, last = write_each_minute(clock, Backup.Kind.UPGRADE, 3)
    assert sorted(folder.iterdir()) == [*before, first, last]


def test_another_clinics_backups_in_the_folder_are_left_alone(folder, monkeypatch):
    monkeypatch.setitem(automatic.KEPT, Backup.Kind.NIGHTLY, 1)
    with monkeypatch.context() as other, time_machine.travel(datetime(2020, 3, 1, tzinfo=UTC)):
        other.setattr("clinic.crypto.keys.sign", lambda purpose, message: bytes(32))
        (theirs := folder / automatic.file_name(Backup.Kind.NIGHTLY)).touch()
    own = automatic.write(Backup.Kind.NIGHTLY).file
    assert sorted(folder.iterdir()) == [theirs, own]


def test_a_missing_disk_fails_the_job_in_plain_words(folder, settings):
    settings.BACKUP_FOLDER = folder / "unplugged" / "backups"
    assert "cannot be used: No such file or directory" in run_backup_job().error


def test_a_key_slipped_into_the_database_gets_no_backup(folder):
    RecoveryKey.objects.update(public=recovery.generate()[1])
    assert "changed outside DiaScreen" in run_backup_job().error
    assert not list(folder.iterdir())


def test_the_command_overwrites_only_a_backup(folder, monkeypatch, capsys):
    monkeypatch.setattr("clinic.store.exists", lambda: True)
    monkeypatch.setattr("clinic.cli._django.setup", lambda: None)
    (precious := folder / "master.key").write_text("precious")
    assert [main(["backup", str(folder / name)]) for name in ("a.age", "a.age", "master.key", "no/a.age")] == [
        0,
        0,
        1,
        1,
    ]
    assert precious.read_text() == "precious" and len(list(folder.iterdir())) == 2
    monkeypatch.setenv("DIASCREEN_RECOVERY_KEY", SECRET)
    assert main(["restore", "--check", str(folder / "a.age")]) == 0
    assert "It is whole" in capsys.readouterr().out
