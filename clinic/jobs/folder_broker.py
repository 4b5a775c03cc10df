"""A Celery transport for a single PC: each message is a file.

Kombu's own filesystem transport shows a file before it is written, and an empty one kills the worker that reads it.
That happens under load, on a full disk and after a power cut.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from kombu.transport import virtual


class Channel(virtual.Channel):
    @property
    def folder(self) -> Path:
        client: Any = self.connection.client
        return Path(client.transport_options["folder"])

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        draft = self.folder / f"{time.time_ns()}-{uuid4().hex}.draft"
        try:
            draft.write_text(json.dumps(message))
            draft.replace(draft.with_suffix(f".{queue}"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for file in sorted(self.folder.glob(f"*.{queue}")):
            with suppress(OSError, ValueError):  # taken by another worker, or damaged: the sweep resends its job
                content = file.read_bytes()
                file.unlink()
                return json.loads(content)
        raise Empty


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.05
