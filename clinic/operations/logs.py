"""Logs are lines of JSON. They name an error's type and place but not its text, which may quote a patient's record.

Leaving things out is all that the formatter does, and structlog or python-json-logger would need the same code.
"""

import json
import logging
import os
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from typing import Any

from django.conf import settings
from django.db import OperationalError

from clinic import store

request_id: ContextVar[str] = ContextVar("request_id", default="")


def configure(options: dict[str, str]) -> None:
    """A lone process writes everything to standard error. Under the launcher that is kept for warnings."""
    process, is_supervised = os.environ.get(store.PROCESS), store.LAUNCHER in os.environ
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    if process and is_supervised:
        handlers[0].setLevel(logging.WARNING)
        (folder := store.data_folder() / "logs").mkdir(exist_ok=True)
        handlers.append(RotatingFileHandler(folder / f"{process}.log", maxBytes=5_000_000, backupCount=3, delay=True))
    for handler in handlers:
        handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    logging.raiseExceptions = False  # on a full disk it would print the error's text after all
    logging.getLogger("clinic").setLevel(options["level"] or ("INFO" if process or settings.DEBUG else "WARNING"))
    # Django's warnings quote the address that was typed, and the development server's lines its query string too.
    for name, level in (("django", logging.ERROR), ("django.server", logging.CRITICAL)):
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).setLevel(level)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": _event(record),
            **getattr(record, "facts", {}),
        }
        if request_id.get():
            line["request"] = request_id.get()
        if record.exc_info and (error := record.exc_info[1]):
            if settings.DEBUG:
                return f"{json.dumps(line)}\n{self.formatException(record.exc_info)}"
            line["error"] = _describe(error)
        return json.dumps(line, default=str)


def _event(record: logging.LogRecord) -> str:
    if record.name.startswith("django.") and hasattr(record, "request"):
        return "The request failed"  # its own words hold the address; the request's line gives the route
    if isinstance(record.args, tuple) and record.args:
        return str(record.msg) % tuple(type(arg) if isinstance(arg, BaseException) else arg for arg in record.args)
    return str(record.msg)  # Celery passes an error's text by name


def _describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    found: dict[str, Any] = {"type": type(error).__name__, "at": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}
    # These two speak of the machine alone.
    if isinstance(error, OperationalError):
        found["text"] = str(error).partition("\n")[0]
    elif isinstance(error, OSError) and error.errno:
        found["text"] = os.strerror(error.errno)
    if error.__cause__:
        found["cause"] = _describe(error.__cause__)
    return found
