"""verify, rotate-keys and reset-admin, as an operator runs them."""

import re
import sqlite3
from contextlib import closing

import pytest
from django.test import Client
from filelock import FileLock

from clinic import store
from clinic.accounts.models import User
from clinic.cli import _django, main
from clinic.crypto import keys, master_key
from tests.support.authenticator import enrol
from tests.support.installations import Installation


@pytest.fixture
def in_this_process(db, monkeypatch):
    monkeypatch.setattr(_django, "open_clinic", lambda: None)
    yield
    keys.forget()


def test_verify_passes_after_a_rotation_and_fails_after_an_edit(tmp_path):
    clinic = Installation(tmp_path)
    assert clinic.run("adduser", "joy", "--role", "nurse").returncode == 0
    key = tmp_path / "data" / "master.key"
    old = key.read_text()
    assert clinic.run("rotate-keys").returncode == 0 and key.read_text() != old
    passed = clinic.run("verify")
    assert passed.returncode == 0 and passed.stdout.startswith("Passed"), passed
    with closing(sqlite3.connect(tmp_path / "data" / store.DATABASE_FILE)) as database, database:
        database.execute("""UPDATE accounts_user SET roles = '["admin"]'""")
    failed = clinic.run("verify", "--seal", passed.stdout.split()[-1])
    assert failed.returncode == 1 and "(accounts_user, id 1) was edited" in failed.stdout
    assert "FAILED with 1 finding" in failed.stdout


def test_a_key_in_the_environment_is_rotated_in_two_steps(in_this_process, monkeypatch, capsys):
    old = master_key.as_text(master_key.load())
    monkeypatch.setenv(master_key.VARIABLE, old)
    assert main(["rotate-keys", "--finish"]) == 1
    assert main(["rotate-keys"]) == 0
    new = re.search(r"KEY=(\S+)", capsys.readouterr().out)[1]
    assert main(["rotate-keys", "--finish"]) == 1
    monkeypatch.setenv(master_key.VARIABLE, new)
    assert main(["rotate-keys", "--finish"]) == 0
    monkeypatch.setenv(master_key.VARIABLE, old)
    keys.forget()
    with pytest.raises(master_key.KeyProblem):
        keys.check()


def test_keys_are_not_rotated_under_a_running_clinic(in_this_process, capsys):
    with FileLock(store.data_folder() / "serve.lock"):
        assert main(["rotate-keys"]) == 1
    assert "Stop it first" in capsys.readouterr().err


def test_a_sole_admin_without_password_or_phone_gets_back_in(in_this_process, admin, nurse, capsys, findings):
    enrol(admin)
    for _ in range(5):
        Client().post("/sign-in/", {"username": "admin", "password": "forgotten"})
    assert main(["reset-admin", "nurse"]) == 1
    assert main(["reset-admin"]) == 0
    typed = {"username": "admin", "password": capsys.readouterr().out.split()[-1]}
    assert Client().post("/sign-in/", typed, follow=True).redirect_chain[-1][0] == "/password/"
    assert not User.objects.get(pk=admin.pk).has_authenticator and findings() == []
