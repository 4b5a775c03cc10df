"""Plants names and phone numbers in a real installation, uses it, and looks for them wherever it writes."""

import base64
import os
import re
import sqlite3
import threading
from contextlib import closing, contextmanager

import psycopg
import redis

from clinic import store
from clinic.operations.backups import archive, recovery
from tests.support import tour
from tests.support.forms import Visitor
from tests.support.installations import Installation, hospital_services
from tests.support.people import PASSWORD

SECRETS = (tour.NAME, tour.PHONE, "770 555 0199", PASSWORD, tour.NEW_PASSWORD)

# Loaded into every process: what is deleted, such as a temporary file or a message, stays to be searched.
KEEP_DELETED_FILES = """
import contextlib, os, sys, tempfile, uuid
tempfile._O_TMPFILE_WORKS = False

def keep(event, arguments):
    if event == "os.remove":
        with contextlib.suppress(OSError):
            folder = arguments[1] if arguments[1] != -1 else None
            os.link(arguments[0], os.path.join(os.path.dirname(__file__), uuid.uuid4().hex), src_dir_fd=folder)

sys.addaudithook(keep)
"""


def test_no_name_or_phone_is_left_anywhere(installation, tmp_path, tmp_path_factory):
    for folder in ("deleted", "temporary"):
        (tmp_path / folder).mkdir()
    (tmp_path / "deleted" / "sitecustomize.py").write_text(KEEP_DELETED_FILES)
    installation.environment |= {"PYTHONPATH": str(tmp_path / "deleted"), "TMPDIR": str(tmp_path / "temporary")}
    person, own_files = Visitor(installation.url), tmp_path_factory.mktemp("own")

    with redis_commands(installation) as commands, installation.running("serve"):
        key = tour.set_up(installation, person)
        patients = tour.use_the_pages(person)
        tour.use_files(person, padding=3_000_000)  # past the size at which Django would spool it to disk
        tour.use_the_interfaces(person)
        shown = tour.use_accounts(person, patients[-1])
        tour.use_every_link_and_form(person)
        tour.erase(person, patients[-1])
        tour.use_the_rest(person)
        (own_files / "list.csv").write_bytes(tour.register_file(3))
        assert installation.run("import", own_files / "list.csv").returncode in (0, 1)
        verified = installation.run("verify")
        assert verified.returncode == 0, verified.stdout
        assert installation.run("backup", tmp_path / "backup").returncode == 0

    with (tmp_path / "backup").open("rb") as file, archive.reading(file, recovery.parse(key)) as lines:
        opened_backup = b"".join(lines)
    files = {str(path): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    addresses = [url for page in person.pages for url in addresses_of(page) if "/fhir/Patient?" not in url]
    places = files | {
        "the database": dump(installation),
        "the opened backup": opened_backup,
        "Redis": "\n".join(commands).encode(),
        "URLs, titles and file names": "\n".join(addresses).encode(),
    }
    secrets = (*SECRETS, *shown, key)
    assert [(place, secret) for place, held in places.items() for secret in secrets if holds(held, secret)] == []

    assert holds(places["the database"], tour.STAFF) and holds(opened_backup, tour.STAFF)
    assert any(
        holds(held, "clinic.jobs.tasks.run") for place, held in places.items() if "deleted" in place or place == "Redis"
    )
    assert any("/logs/" in place and b"patients" in held for place, held in files.items())
    if "DATABASE_URL" not in installation.environment and "DIASCREEN_TEST_POSTGRES_URL" in os.environ:
        verify_on_postgres(tmp_path / "backup", key, own_files)


def verify_on_postgres(backup, key, folder):
    """Here, because no other clinic has had so much done to it."""
    with hospital_services() as variables:
        grown = Installation(folder, DIASCREEN_RECOVERY_KEY=key, **variables)
        assert grown.run("restore", backup).returncode == 0
        verified = grown.run("verify")
        assert verified.returncode == 0 and "no seal" not in verified.stdout, verified.stdout


def addresses_of(page):
    """What a browser keeps in its history and its list of downloads."""
    yield from (page.url, *(form.action for form in page.forms))
    yield from (link for link in page.links if not link.startswith("tel:"))  # which only opens the dialler
    yield from (step.url for step in page.response.history)
    yield from re.findall(r"<title>(.*?) · DiaScreen</title>", page.text)
    yield page.response.headers.get("Content-Disposition", "")


def holds(content, secret):
    """In any case, as UTF-8 or UTF-16, in hexadecimal, or in base64 at any offset."""
    forms = {
        text.encode(encoding)
        for text in (secret, secret.lower(), secret.upper())
        for encoding in ("utf-8", "utf-16-le")
    }
    coded = {base64.b64encode(bytes(shift) + form)[4:-4] for form in forms for shift in range(3)}
    return any(form in content for form in forms | coded | {form.hex().encode() for form in forms})


def dump(installation):
    if not (url := installation.environment.get("DATABASE_URL")):
        with closing(sqlite3.connect(installation.folder / "data" / store.DATABASE_FILE)) as database:
            return "\n".join(database.iterdump()).encode()
    with psycopg.connect(url) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        return "\n".join(
            row for (table,) in tables for (row,) in database.execute(f'SELECT t::text FROM "{table}" t')
        ).encode()


@contextmanager
def redis_commands(installation):
    """Every command that Redis is sent."""
    commands = []
    if url := installation.environment.get("REDIS_URL"):

        def listen():
            with client.monitor() as monitor:
                for sent in monitor.listen():
                    if sent["command"] == f"ECHO {installation.port}":
                        return
                    commands.append(sent["command"])

        client = redis.Redis.from_url(url, socket_timeout=None)
        (listener := threading.Thread(target=listen, daemon=True)).start()
    yield commands
    if url:
        client.echo(installation.port)
        listener.join(30)
