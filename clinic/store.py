"""Where a clinic's data lives. Free of Django, so that commands can look before they start it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path

DATABASE_FILE = "diascreen.sqlite3"

# Set by DiaScreen for its own processes: which one this is, and the process id of the launcher that started it.
PROCESS, LAUNCHER = "DIASCREEN_PROCESS", "DIASCREEN_LAUNCHER"


def data_folder() -> Path:
    chosen = os.environ.get("DIASCREEN_DATA") or user_data_path("diascreen", appauthor=False)
    return Path(chosen).expanduser().resolve()


def exists() -> bool:
    return bool(os.environ.get("DATABASE_URL")) or (data_folder() / DATABASE_FILE).exists()


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read, and that appears whole and flushed or not at all."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        # POSIX keeps a rename once its folder is flushed; Windows cannot open a folder, and does so with the file.
        renamed = os.open(path.parent, os.O_RDONLY) if os.name == "posix" else os.open(path, os.O_RDWR)
        with suppress(OSError):  # some removable and network disks cannot
            os.fsync(renamed)
        os.close(renamed)
    finally:
        draft.unlink(missing_ok=True)
