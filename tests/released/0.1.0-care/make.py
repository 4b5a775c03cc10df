"""Create this fixture with release 0.1.0. From a checkout of that release, after `uv sync`:

    PYTHONPATH=. .venv/bin/python -P PATH_TO_THIS_DIRECTORY/make.py OUTPUT_DIRECTORY

This script and populate.py call the API of 0.1.0, so later renames do not apply to them.
"""

import json
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.installations import Installation

SOURCE_DIRECTORY = Path(__file__).resolve().parent


def run_command(installation, *arguments):
    process = installation.run(*arguments)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def create_fixture(installation, output_directory):
    run_command(installation, "import", SOURCE_DIRECTORY / "register.csv")
    run_command(installation, "import", SOURCE_DIRECTORY / "results.csv", "--results")
    recovery_key = run_command(installation, "recovery-key")
    script = str(SOURCE_DIRECTORY / "populate.py")
    secrets = json.loads(installation.python(f"import runpy; runpy.run_path({script!r})['populate_store']()"))
    run_command(installation, "verify")
    manifest = json.loads(installation.python("from tests.released import manifest; manifest.show()"))
    output_directory.mkdir(exist_ok=True)
    run_command(installation, "backup", output_directory / "backup.age")
    data_directory = installation.folder / "data"
    assert not list(data_directory.glob("*-wal"))
    with tarfile.open(output_directory / "store.tar.xz", "x:xz") as archive:
        for pattern in ("*.sqlite3", "master.key", "seal-*.txt"):
            (file,) = data_directory.glob(pattern)
            archive.add(file, file.name)
    (output_directory / "recovery-key.txt").write_text(recovery_key)
    (output_directory / "manifest.json").write_text(json.dumps(manifest | {"secrets": secrets}))


if __name__ == "__main__":
    if version("diascreen") != "0.1.0":
        sys.exit(f"This script requires diascreen 0.1.0, not {version('diascreen')}.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        create_fixture(Installation(Path(temporary_directory)), Path(sys.argv[1]).resolve())
