"""What a worker does with a message."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.apps import apps
from django.db import close_old_connections

from clinic.celery import RUN_TASK_NAME, SWEEP_TASK_NAME, app

if not apps.ready:
    django.setup()

from clinic.jobs import heartbeats, running, sweeper

logger = logging.getLogger(__name__)
_next_sweep = 0.0


@app.task(name=RUN_TASK_NAME)
def run(job_id: int) -> None:
    with _database():
        running.run(job_id)


@app.task(name=SWEEP_TASK_NAME)
def sweep() -> None:
    global _next_sweep
    if time.monotonic() < _next_sweep:
        return  # one of a pile that grew while no worker ran
    with _database():
        sweeper.sweep()
        heartbeats.beat(heartbeats.SWEEP)
    _next_sweep = time.monotonic() + 1


@contextmanager
def _database() -> Iterator[None]:
    try:
        yield
    except Exception:
        logger.exception("The worker could not use the database; the sweep will try again")
    finally:
        close_old_connections()
