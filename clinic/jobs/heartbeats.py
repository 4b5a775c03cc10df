"""Signs of life from the workers and the sweep, kept in the database so that any host can see them."""

import os
import socket
import threading
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

import psutil
from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

from clinic.jobs.models import Heartbeat

SWEEP = "sweep"  # alive only while beat, the broker and a quick worker all are
EVERY = timedelta(seconds=10)
SILENT_AFTER = timedelta(seconds=35)


def beat(part: str) -> None:
    now = timezone.now()
    own: dict[str, Any] = {"part": part, "host": socket.gethostname(), "pid": os.getpid()}
    if not Heartbeat.objects.filter(**own, at__range=(now - EVERY * 0.9, now)).exists():
        Heartbeat.objects.update_or_create(**own, defaults={"at": now})
        Heartbeat.objects.exclude(pk__in=alive()).delete()


def replaces_only_worker(part: str) -> bool:
    """For a worker that is starting: whether its queue had workers until just now, and all have died on this host."""
    others = list(alive().filter(part=part))
    dead = [
        other.pk
        for other in others
        # In a container, a worker gets the same process id each time.
        if other.host == socket.gethostname() and (other.pid == os.getpid() or not psutil.pid_exists(other.pid))
    ]
    Heartbeat.objects.filter(pk__in=dead).delete()
    return bool(dead) and len(dead) == len(others)


def keep_beating(part: str) -> None:
    """From a thread, so that a long job does not look like a dead worker."""

    def repeat() -> None:
        while True:
            with suppress(Error):  # the next one may get through
                beat(part)
            connection.close()
            time.sleep(EVERY.total_seconds())

    threading.Thread(target=repeat, daemon=True).start()


def stop() -> None:
    with suppress(Error):
        Heartbeat.objects.filter(host=socket.gethostname(), pid=os.getpid()).delete()


def alive() -> QuerySet[Heartbeat]:
    now = timezone.now()
    return Heartbeat.objects.filter(at__range=(now - SILENT_AFTER, now + SILENT_AFTER))
