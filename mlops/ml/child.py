"""Run a task of `work.py` in a process of its own, which can be stopped at any moment and gives its memory back."""

import multiprocessing
import os
import threading
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from mlops.ml.data import CannotTrain
from patients.clinical.text import gettext as _
from patients.tables.limits import TableError

TIME_LIMIT = 60 * 60  # seconds
HEARTBEAT = 0.5


class ChildFailed(Exception):
    """The message is fit to show. A note holds the frames of an unexpected error."""


class Refused(ChildFailed):
    """The cause lies in the table or the choices, so trying again would end in the same way."""


def run_in_child(
    task: str, *arguments: Any, progress: Callable[[float, str], None], time_limit: float = TIME_LIMIT
) -> Any:
    """`progress` is called twice a second, even within one long fit. Whatever it raises ends the child."""
    context = multiprocessing.get_context("spawn")  # a fork would share the worker's database connections
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(sender, task, arguments), daemon=True)
    child.start()
    sender.close()
    started = reported = time.monotonic()
    latest = (0.0, _("Starting"))
    try:
        while time.monotonic() - started < time_limit:
            if receiver.poll(HEARTBEAT / 2):
                kind, content = receiver.recv()
                if kind == "result":
                    return content
                if kind == "failure":
                    raise content
                latest = content
            if time.monotonic() - reported >= HEARTBEAT:
                progress(*latest)
                reported = time.monotonic()
    except EOFError:
        raise ChildFailed(_("The work stopped without a result. The computer may have run out of memory.")) from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    message = _("It was stopped at the time limit of %(minutes)d minutes. Choose a quicker recipe or a smaller table.")
    raise ChildFailed(message % {"minutes": time_limit / 60})


def _work(sender: Connection, task: str, arguments: tuple[Any, ...]) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        module, _colon, name = task.rpartition(":")
        run = getattr(import_module(module or "mlops.ml.work"), name)
        sender.send(("result", run(lambda *latest: sender.send(("progress", latest)), *arguments)))
    except (CannotTrain, TableError) as refusal:
        sender.send(("failure", Refused(str(refusal))))
    except MemoryError:
        sender.send(("failure", ChildFailed(_("The computer has too little memory for this table and recipe."))))
    except Exception as error:
        shown = {"type": type(error).__name__, "text": str(error)[:300]}
        failure = ChildFailed(_("An unexpected error stopped it (%(type)s: %(text)s).") % shown)
        failure.add_note("".join(traceback.format_tb(error.__traceback__)))  # the text may quote the table; this cannot
        sender.send(("failure", failure))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
