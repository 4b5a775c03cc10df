"""Starts the web server and the workers, and restarts any that dies. Free of Django, to stay small.

Supervisor does not run on Windows, and honcho stops everything when one process dies.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from clinic import store

BACKGROUND = ("quick-worker", "slow-worker")
_LONGEST_PAUSE_SECONDS, _GRACE_SECONDS = 30, 2
# Ctrl-C, a service manager, a closed terminal, and a closed console on Windows.
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class Child:
    def __init__(self, name: str, arguments: Sequence[str] = ()) -> None:
        self.name, self.arguments, self.pause = name, arguments, 0.5
        self.start()

    def start(self) -> None:
        own = [] if getattr(sys, "frozen", False) else ["-P", "-m", "clinic"]
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, *own, "process", self.name, *self.arguments],
            env=os.environ | {store.LAUNCHER: str(os.getpid())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if self.name in BACKGROUND else None,  # only Celery's farewells
            start_new_session=True,  # so that Ctrl-C reaches only the launcher, which stops the rest
        )

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE_SECONDS)
        self.process.kill()

    def restart_if_dead(self) -> None:
        """One that keeps dying is started less and less often."""
        age = time.monotonic() - self.started
        if self.process.poll() is None or age < self.pause:
            return
        is_failing = self.process.returncode and age < 2 * _LONGEST_PAUSE_SECONDS
        self.pause = min(2 * self.pause, _LONGEST_PAUSE_SECONDS) if is_failing else 0.5
        if self.process.returncode:
            with suppress(OSError):  # the output may go to a full disk
                print(f"The {self.name} process stopped; starting it again.", file=sys.stderr, flush=True)
        self.start()


@contextmanager
def until_stopped() -> Iterator[None]:
    """A request to stop ends the block quietly. However it ends, no process that it started is left."""
    for number in _STOP_SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        stop_descendants(grace_seconds=_GRACE_SECONDS)


def supervise(
    web: Child, *, is_ready: Callable[[], bool], on_ready: Callable[[], None], is_outdated: Callable[[], bool]
) -> int:
    """Returns only if the web server cannot start at all. It is restarted whenever it `is_outdated`."""
    while not is_ready():
        if web.process.poll() is not None:
            return 1
        time.sleep(0.05)
    # Only now, so that on a slow PC they do not keep the first page waiting.
    children = [web, *map(Child, BACKGROUND)]
    on_ready()
    while True:
        time.sleep(0.3)
        if is_outdated():
            web.stop()
        for child in children:
            child.restart_if_dead()


def run_briefly(name: str) -> None:
    """A last step, which must not hold up a shutdown if the database has gone."""
    with suppress(subprocess.TimeoutExpired):
        Child(name).process.wait(timeout=15)
    stop_descendants(grace_seconds=0)


def exit_with(pid: int) -> None:
    """After a `kill -9` of that process, an orphan would hold the port or keep writing."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        stop_descendants(grace_seconds=0)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def stop_descendants(*, grace_seconds: float) -> None:
    """Work that is cut short is safe: every unfinished job is taken up again."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    for process in psutil.wait_procs(descendants, timeout=grace_seconds)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
