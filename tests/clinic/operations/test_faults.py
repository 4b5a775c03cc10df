"""A short version of the fault runs."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.installations import ROOT


@pytest.mark.parametrize(
    ("set_up", "faults"),
    [("single-pc", ["fill-disk"]), ("hospital", ["kill-redis", "freeze-redis", "restart-postgres"])],
)
def test_every_acknowledged_visit_ends_with_one_result(set_up, faults):
    if not (os.environ.get("DIASCREEN_TEST_POSTGRES_URL") and shutil.which("unshare") and os.geteuid() == 0):
        pytest.skip("the fault runs need Postgres, Redis, and root for a small disk of their own")
    command = [sys.executable, "-m", "benchmarks.faults", "--set-up", set_up, "--seconds", "2", *faults]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [[cell.strip() for cell in line.split("|")[2:-1]] for line in done.stdout.splitlines()[2:]]
    assert [(row[0], row[2], row[3]) for row in rows] == [(fault, "0", "0") for fault in faults]
    # Without the broker no save fails, and on a full disk some must. A short restart of Postgres may be waited out.
    assert all((row[4] == "0") == ("redis" in row[0]) for row in rows if row[0] != "restart-postgres")
