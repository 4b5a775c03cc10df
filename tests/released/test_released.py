"""Every release's store and backup open whole. `python -m tests.released.make` adds one."""

import tarfile
from pathlib import Path

from tests.support.installations import Installation, hospital_services

HERE = Path(__file__).parent
RELEASES = sorted(folder for folder in HERE.iterdir() if folder.is_dir() and folder.name != "__pycache__")


def prove(clinic, release, years_later=0):
    clinic.python(f"""
        import datetime, time_machine
        from tests.released import manifest
        with time_machine.travel(datetime.timedelta(days=365 * {years_later})):
            manifest.prove({str(release / "manifest.json")!r})
    """)


def restored(release, folder, **variables):
    clinic = Installation(folder, **variables)
    done = clinic.run("restore", release / "backup.age", input=(release / "recovery-key.txt").read_text())
    assert done.returncode == 0, done.stderr
    return clinic


def test_no_release_has_gone_missing():
    assert [release.name for release in RELEASES] == (HERE / "releases.txt").read_text().split()


def test_each_store_opens_whole(tmp_path):
    for release in RELEASES:
        clinic = Installation(tmp_path / release.name)
        with tarfile.open(release / "store.tar.xz") as packed:
            packed.extractall(clinic.folder / "data", filter="data")
        verified = clinic.run("verify")  # which upgrades it, as any command does
        assert verified.returncode == 0 and "no seal" not in verified.stdout, verified.stdout + verified.stderr
        prove(clinic, release)


def test_each_backup_restores_whole_on_sqlite_years_later_with_other_libraries(tmp_path):
    (newer := tmp_path / "joblib-999.dist-info").mkdir()
    (newer / "METADATA").write_text("Name: joblib\nVersion: 999\n")
    for release in RELEASES:
        clinic = restored(release, tmp_path / release.name, PYTHONPATH=str(tmp_path))
        prove(clinic, release, years_later=5)
        assert clinic.python("print(Refit.objects.exclude(fit=None).exists())") == "True"


def test_each_backup_restores_whole_on_postgres(tmp_path):
    for release in RELEASES:
        with hospital_services() as variables:
            prove(restored(release, tmp_path / release.name, **variables), release)
