import subprocess
import sys

import pytest
from django.core.files.uploadedfile import InMemoryUploadedFile, SimpleUploadedFile
from django.test import Client

from tests.support.installations import Installation
from tests.support.people import signed_in


def test_pages_are_not_cached_framed_or_open_to_foreign_scripts(nurse):
    headers = signed_in(nurse).get("/").headers
    assert "no-store" in headers["Cache-Control"]
    assert headers["Referrer-Policy"] == "same-origin"
    policy = headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("hosts", ["", "clinic.example"])
def test_the_deployment_check_is_clean(tmp_path, hosts):
    environment = Installation(tmp_path, DIASCREEN_HOSTS=hosts, DIASCREEN_MASTER_KEY="k" * 43 + "=").environment
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert f"no issues ({0 if hosts else 4} silenced)" in done.stdout, done.stderr


def test_a_large_upload_stays_in_memory_and_a_larger_one_is_refused(nurse, settings):
    def upload(client):
        return client.post("/profile/", {"file": SimpleUploadedFile("register.csv", b"x" * 5_000_000)})

    assert isinstance(upload(signed_in(nurse)).wsgi_request.FILES["file"], InMemoryUploadedFile)
    assert not upload(Client()).wsgi_request.FILES
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20
    refusal = upload(signed_in(nurse))
    assert refusal.status_code == 413 and "larger than 4.0" in refusal.text
