from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.core.signals import request_started
from django.db import connection

from clinic.accounts.models import Facility
from clinic.jobs import pacing


@pytest.fixture
def clock(monkeypatch, settings, tmp_path):
    """Moves only when told to, or slept on. Each marker file is touched at its time."""
    settings.DATA_FOLDER, clock, touched = tmp_path, SimpleNamespace(now=0.0), {}
    clock.monotonic, clock.sleep = lambda: clock.now, lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(pacing, "_touch", lambda name: touched.update({name: clock.now}))
    monkeypatch.setattr(pacing, "_is_fresh", lambda name, seconds: clock.now - touched.get(name, -99) < seconds)
    return clock


def another_writer(in_request=False):
    """Asks for the lock, and gives up at once."""

    def write():
        if in_request:
            request_started.send(None)
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA busy_timeout=0")
        try:
            Facility.objects.update(name="Elsewhere")
        finally:
            connection.close()

    with ThreadPoolExecutor() as thread:
        assert "locked" in str(thread.submit(write).exception())


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("asked", "held", "pause"), [(False, 0.05, 0), (True, 0.05, 0.075), (True, 3, 0.15)])
def test_long_work_pauses_only_for_someone_who_has_asked(clock, asked, held, pause):
    if connection.vendor != "sqlite":  # which has no one lock to ask for
        asked, pause = False, 0
    pace = pacing.Pace()
    with pace.running():
        with pace.turn(20):
            if asked:
                another_writer()
            clock.sleep(held)
        with pace.turn(20):
            assert clock.now - held == pytest.approx(pause)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("in_request", [False, True])
def test_turns_are_short_while_staff_are_at_work(clock, in_request):
    def rows_after_turns(ask=lambda: None):
        for _ in range(5):
            with pace.turn(pace.size):
                clock.sleep(pace.size / 1000)
                ask()
        return pace.size

    pace, is_sqlite = pacing.Pace(), connection.vendor == "sqlite"
    with pace.running():
        assert rows_after_turns() == pytest.approx(250, abs=1)
        short = rows_after_turns(lambda: is_sqlite and another_writer(in_request))
        assert short == pytest.approx(50 if in_request and is_sqlite else 250, abs=1)
        clock.sleep(121)
        assert rows_after_turns() == pytest.approx(250, abs=1)
