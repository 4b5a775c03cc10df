"""Pages, REST, FHIR and CDS Hooks at a thousand and a million patients, on SQLite and on Postgres with Redis.

Each clinic is made by `benchmarks.big_clinic` and served by `diascreen serve` with its default settings, but for the
API's rate limit. Both have the same 300 staff. Each request is sent 60 times over HTTP, for patients drawn anew in
every run, to the small clinic and the large one in turn, so that a change in the machine's speed falls on both.
It needs 35 GB of disk.
If DIASCREEN_BENCHMARK_FOLDER is set, the large clinics stay there for later runs on that day.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from pathlib import Path

from benchmarks import servers
from benchmarks.report import figure, p95

SET_UPS = ("SQLite", "Postgres")
SMALL = 1000


@contextmanager
def clinic(folder, set_up, patients):
    """Its folder, and the environment that opens it."""
    folder = folder / f"{set_up}-{patients}"
    if patients == SMALL or not (folder / "made").exists():  # a run's writes would change a small clinic
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    with servers.hospital(folder) if set_up == "Postgres" else nullcontext({}) as variables:
        environment = os.environ | variables | {"DIASCREEN_DATA": str(folder / "data")}
        if not (folder / "made").exists():
            subprocess.run([sys.executable, "-m", "benchmarks.big_clinic", str(patients)], env=environment, check=True)
            (folder / "made").touch()
        yield folder, environment


def start(clinic, *arguments, **options):
    folder, environment = clinic
    command = [sys.executable, "-m", "benchmarks.clinic_run", folder, *arguments]
    return subprocess.Popen(command, env=environment, **options)


def times_of(clinic, process):
    assert process.wait() == 0
    return json.loads((clinic[0] / "times.json").read_text())


def in_turns(clinics, *arguments):
    """Both clinics are served at once, and a byte that passes between them says whose request is next."""
    ends = socket.socketpair()
    with ends[0], ends[1]:
        ends[0].send(b".")
        started = [
            start(each, *arguments, "--turns", str(end.fileno()), pass_fds=[end.fileno()])
            for each, end in zip(clinics, ends, strict=True)
        ]
    return list(map(times_of, clinics, started, strict=True))


def report(set_up, small, large):
    """Reads go by group, with each one that missed beneath. Every time is a p95, at a thousand and then a million."""
    times = {name: (p95(small[name]), p95(large[name])) for name in small}
    groups = defaultdict(dict)
    for name, (few, many) in times.items():
        if name.startswith("Save to result"):
            figure(f"{set_up}, {name}", f"{few:.0f} and {many:.0f} ms", "under 300 ms", max(few, many) < 300)
        elif name.startswith("Write"):
            figure(f"{set_up}, {name}", f"{few:.0f} and {many:.0f} ms")
        else:
            groups[name.partition(":")[0]][name] = many <= max(1.5 * few, few + 10) and many < 100
    for group, verdicts in groups.items():
        few, many = (max(each) for each in zip(*map(times.get, verdicts), strict=True))
        measured = f"{sum(verdicts.values())} of {len(verdicts)} reached; the slowest {few:.0f} and {many:.0f} ms"
        figure(f"{set_up}, {group}", measured, "within 1.5 times or 10 ms, and under 100 ms", all(verdicts.values()))
        for name in (name for name, is_met in verdicts.items() if not is_met):
            figure(f"{set_up}, {name}", "{:.0f} and {:.0f} ms".format(*times[name]), met=False)
    if crowd := {name: times for name, times in large.items() if name.startswith("Crowd:")}:
        everything, errors = [took for times in crowd.values() for took in times], len(large["Crowd errors"])
        measured = f"{len(everything) + errors:,} requests, {errors} errors, p95 {p95(everything):.0f} ms"
        figure(f"{set_up}, Crowd", measured, "no error, p95 under 300 ms", not errors and p95(everything) < 300)
        for name, times in crowd.items():
            figure(f"{set_up}, {name}", f"{len(times):,} requests, p95 {p95(times):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="3,000 patients for a million, and fewer requests")
    parser.add_argument("--set-up", choices=SET_UPS)
    arguments = parser.parse_args()
    quick = ["--quick"] * arguments.quick
    kept = os.environ.get("DIASCREEN_BENCHMARK_FOLDER")
    with nullcontext(kept) if kept else tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)  # Postgres may run as another user
        for set_up in [arguments.set_up] if arguments.set_up else SET_UPS:
            with clinic(folder, set_up, SMALL) as small, clinic(folder, set_up, 3000 if quick else 1_000_000) as large:
                few, many = in_turns([small, large], "reads", "writes", *quick)
                few |= times_of(small, start(small, "saves", *quick))
                many |= times_of(large, start(large, "crowd", "saves", *quick))
            report(set_up, few, many)


if __name__ == "__main__":
    main()
