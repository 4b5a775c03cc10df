"""Keep a small fictional clinic, made by this release, for every later release to open.

    python -m tests.released.make [FOLDER]

It writes tests/released/VERSION and lists it in releases.txt. Commit both, and never change them.
"""

import json
import os
import re
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import django

from clinic import store
from tests.support.installations import Installation
from tests.support.people import PASSWORD

HERE = Path(__file__).parent
MOST_BYTES = 1_500_000


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def use(clinic):
    """Returns the secrets that its people hold."""
    from tests.support import tour
    from tests.support.forms import Visitor

    person = Visitor(clinic.url)
    with clinic.running("serve"):
        key = tour.set_up(clinic, person)
        charts = tour.use_the_pages(person)
        tour.use_files(person)
        tour.use_the_interfaces(person)
        tour.use_accounts(person, charts[-1])
        tour.use_every_link_and_form(person)
        tour.erase(person, charts[-1])
        person.submit("/imports/", {"file": ("waiting.csv", tour.register_file(3))})  # the erasure dropped the first
        authenticator, codes = tour.turn_on_authenticator(person, PASSWORD)
        clinic.python("from tests.released import filling; filling.await_jobs()")
    clinic.python("from tests.released import filling; filling.fill()")
    token = re.search(r"dia_\S+", succeeded(clinic.run("token", "all")))[0]
    sign_in = {"username": "all", "password": PASSWORD, "authenticator": authenticator, "recovery_code": codes[0]}
    return key, sign_in | {"token": token}


def make(folder):
    with tempfile.TemporaryDirectory() as scratch:
        clinic = Installation(Path(scratch))
        key, secrets = use(clinic)
        succeeded(clinic.run("verify"))
        manifest = json.loads(clinic.python("from tests.released import manifest; manifest.show()"))
        folder.mkdir()
        succeeded(clinic.run("backup", folder / "backup.age"))
        data = clinic.folder / "data"
        assert not (data / f"{store.DATABASE_FILE}-wal").exists()
        # Packed, since each of SQLite's tables and indexes takes a page however little it holds.
        with tarfile.open(folder / "store.tar.xz", "w:xz") as packed:
            for file in (data / store.DATABASE_FILE, data / "master.key", *data.glob("seal-*.txt")):
                packed.add(file, file.name)
    (folder / "recovery-key.txt").write_text(f"{key}\n")
    (folder / "manifest.json").write_text(json.dumps(manifest | {"secrets": secrets}, ensure_ascii=False), "utf-8")
    size = sum(file.stat().st_size for file in folder.iterdir())
    empty = [label for label, table in manifest["tables"].items() if not table["rows"]]
    print(f"Made {folder}: {size:,} bytes. Empty tables: {', '.join(empty) or 'none'}.")
    assert size < MOST_BYTES


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE / version("diascreen")
    if target.exists():
        sys.exit(f"{target} exists, and a release's store is made once.")
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which forgets any clinic that this shell is set up for
    django.setup()
    make(target)
    if target.parent == HERE:
        listed = {*(HERE / "releases.txt").read_text().split(), target.name}
        (HERE / "releases.txt").write_text("".join(f"{name}\n" for name in sorted(listed)))
