from clinic.operations import processes
from tests.support.installations import Installation


def test_a_single_pc_gets_a_second_web_process_only_for_many_active_staff(tmp_path, monkeypatch):
    installation = Installation(tmp_path)
    installation.run("adduser", "ada", "--role", "nurse").check_returncode()
    monkeypatch.setenv("DIASCREEN_DATA", installation.environment["DIASCREEN_DATA"])
    monkeypatch.delenv("DATABASE_URL", raising=False)
    assert processes.web_processes() == 1
    installation.python("User.objects.bulk_create(User(username=n, facility_id=1) for n in range(100))")
    assert processes.web_processes() == 2
