import io

import pytest

from clinic.accounts.models import Facility, User
from clinic.api import tokens
from clinic.cli import _django, main


@pytest.fixture
def run(facility, monkeypatch, capsys):
    monkeypatch.setattr(_django, "open_clinic", lambda **_: None)  # the test's database is open already

    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        return main(arguments), *capsys.readouterr()

    return run


def test_adduser_takes_several_roles_and_can_be_run_again(run):
    assert run("adduser", "Ada", "--role", "nurse", "--role", "admin", stdin="not to be read")[0] == 0
    assert run("adduser", "ada", "--role", "doctor")[1].startswith("Already here: ada (Nurse, Doctor, Admin)")
    assert not User.objects.people().get().has_usable_password()


def test_adduser_says_when_no_admin_can_sign_in(run, make_user):
    assert "No admin can sign in" in run("adduser", "ada", "--role", "admin")[1]
    make_user("chief", "admin")
    assert "No admin" not in run("adduser", "musa", "--role", "nurse")[1]


def test_a_piped_password_must_meet_the_rules(run):
    arguments = ("adduser", "ada", "--role", "nurse", "--password-stdin")
    for weak in ("", "short\n"):
        status, _, error = run(*arguments, stdin=weak)
        assert (status, User.objects.people().count()) == (1, 0) and "too short" in error
    run(*arguments, stdin="a long walk to the well\n")
    assert User.objects.people().get().check_password("a long walk to the well")


def test_adduser_does_not_guess(run):
    assert "valid username" in run("adduser", "ada eze", "--role", "nurse")[2]
    Facility.objects.create(name="North")
    assert "North, Test Clinic" in run("adduser", "ada", "--role", "nurse")[2]
    run("adduser", "ada", "--role", "nurse", "--facility", "north")
    assert "already a user at North" in run("adduser", "ada", "--role", "admin", "--facility", "Test Clinic")[2]


def test_token_prints_the_token_alone_and_revokes(run, nurse):
    status, printed, error = run("token", "Nurse", "--days", "1")
    secret = printed.removesuffix("\n")
    assert (status, error, tokens.check(secret).user) == (0, "", nurse)
    run("token", "nurse", "--revoke")
    assert not tokens.check(secret)


def test_token_refuses_with_nothing_on_standard_output(run, nurse):
    assert run("token", "nobody")[:2] == run("token", "nurse", "--days", "0")[:2] == (1, "")
    nurse.is_active = False
    nurse.save()
    assert run("token", "nurse") == (1, "", "diascreen: This user is deactivated.\n")
