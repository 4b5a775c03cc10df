"""Time everything against its target and its peers: `python -m benchmarks [--quick] [PART ...]`.

The parts run one after another, each in a process of its own, and print one Markdown table. Leave the machine idle.
DIASCREEN_TEST_DATA names the folder of public data sets. It needs Linux, with Postgres, Redis and Chromium installed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import servers

PARTS = ("scale", "score_api", "scoring", "training", "importing", "operating", "weight")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="small inputs, only to see that it all runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if not Path(os.environ.get("DIASCREEN_TEST_DATA", ""), "nhanes.csv").exists():
        parser.error("set DIASCREEN_TEST_DATA to the folder of public data sets")
    # Never a real clinic's store.
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DIASCREEN_", "DATABASE_URL", "REDIS_URL"))
    }
    own |= {
        name: value
        for name, value in os.environ.items()
        if name in ("DIASCREEN_TEST_DATA", "DIASCREEN_BENCHMARK_FOLDER")
    }
    failed = []
    print("| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Postgres may run as another user
        with servers.hospital(Path(folder)) as urls:
            own |= {"DIASCREEN_TEST_POSTGRES_URL": urls["DATABASE_URL"], "DIASCREEN_TEST_REDIS_URL": urls["REDIS_URL"]}
            for part in arguments.parts or PARTS:
                command = [sys.executable, "-m", f"benchmarks.{part}", *["--quick"] * arguments.quick]
                failed += [part] * bool(subprocess.run(command, env=own).returncode)
    sys.exit(f"Did not finish: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
