"""The processes that make up a running installation."""

import gc
import multiprocessing
import os
import signal
import sqlite3
import warnings
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import psutil

from clinic import store
from clinic.operations import launcher, shrinking
from clinic.operations.site import Site

if TYPE_CHECKING:
    from celery import Celery

_WORKER_IDLE_SECONDS, _WEB_IDLE_SECONDS = 10, 60
_STAFF_FOR_ONE_PROCESS = 100


def web(site: Site) -> None:
    from granian import Granian
    from granian.constants import Interfaces, SSLProtocols
    from granian.log import LogLevels

    tls: dict[str, Any] = {}
    if site.is_https:
        from clinic.operations import certificates

        certificate, key = certificates.files()
        tls = {"ssl_cert": certificate, "ssl_key": key, "ssl_protocol_min": SSLProtocols.tls12}
    Granian(
        f"{__name__}:web_application",
        factory=True,
        address=site.address,
        port=site.port,
        interface=Interfaces.WSGI,
        workers=int(os.environ.get("DIASCREEN_WEB_WORKERS") or web_processes()),
        respawn_interval=10,  # for the new process to start on a slow PC
        # A browser's idle connection would hold a stop up. The launcher has its own limit, so a reload can be patient.
        workers_kill_timeout=120 if store.LAUNCHER in os.environ else 2,
        blocking_threads=4,
        websockets=False,
        log_level=LogLevels.error,
        log_dictconfig={"loggers": {"_granian": {"level": "ERROR", "handlers": [], "propagate": True}}},
        **tls,
    ).serve()


def web_processes() -> int:
    """A process can use one core at most. A single PC is shorter of memory than of time, unless its staff are many."""
    if os.environ.get("DATABASE_URL"):
        return 2
    with closing(sqlite3.connect(store.data_folder() / store.DATABASE_FILE)) as database:  # Django would take 50 MB
        (staff,) = database.execute("SELECT count(*) FROM accounts_user WHERE is_active").fetchone()
    return 1 if staff <= _STAFF_FOR_ONE_PROCESS else 2


def web_application() -> Any:
    from django.urls import resolve

    from clinic.wsgi import application

    if parent := multiprocessing.parent_process():
        launcher.exit_with(parent.pid or 0)
    resolve("/")  # imports every view now, and not while the first nurse waits

    from clinic.jobs import services

    gc.freeze()  # or a full collection would now and then search all that is imported, for 100 ms
    gc.set_threshold(20_000)  # and not many times within one long list
    services.publish([])  # and Celery, while it is already serving
    if parent and store.LAUNCHER in os.environ and hasattr(signal, "SIGHUP"):
        _reload_when_grown(parent.pid or 0)
    return application


def worker(queue: str) -> None:
    """Django is set up already."""
    from django.db import Error

    from clinic.jobs import heartbeats, sweeper

    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # it takes JSON only, never pickles
    app = _celery()
    if queue == "slow":
        own = psutil.Process()
        own.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(own.nice(), 10)))
        if store.LAUNCHER in os.environ:
            _end_when_grown()
    elif store.LAUNCHER in os.environ:
        from celery.beat import EmbeddedService

        # Beat in a process of its own would take 40 MB.
        EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler).start()  # type: ignore[union-attr]
    else:  # the launcher seals, and leaves a worker too little time for it
        _seal_at_shutdown()
    with suppress(Error):  # the sweep makes up for it
        sweeper.take_over(queue)
    heartbeats.keep_beating(queue)
    app.worker_main(
        ["--quiet", "worker", "--queues", queue, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    )


def beat() -> None:
    from django.conf import settings

    from clinic.operations import logs

    app = _celery()
    app.conf.include = []  # it only sends a task's name, so it need not load the apps
    logs.configure(settings.LOGGING)
    app.start(["--quiet", "beat"])


def _seal_at_shutdown() -> None:
    """Or the day's last minute would lie unsealed all night, and could be cut off unseen."""
    from celery.signals import worker_shutdown

    from clinic.audit import seals

    worker_shutdown.connect(lambda **_: seals.seal_batch(), weak=False)


def _end_when_grown() -> None:
    """The launcher then starts another worker."""
    from celery.signals import task_postrun, task_prerun

    from clinic.jobs import heartbeats

    def end() -> None:
        heartbeats.stop()
        launcher.stop_descendants(grace_seconds=0)
        os._exit(0)

    shrinking.when_grown_and_idle(end, began=task_prerun, ended=task_postrun, seconds=_WORKER_IDLE_SECONDS)


def _reload_when_grown(server: int) -> None:
    """The web server starts the new process before it stops this one, so no request is refused."""
    from django.core.signals import request_finished, request_started

    shrinking.when_grown_and_idle(
        lambda: os.kill(server, signal.SIGHUP), began=request_started, ended=request_finished, seconds=_WEB_IDLE_SECONDS
    )


def _celery() -> Celery:
    from celery.signals import setup_logging

    from clinic.celery import app

    setup_logging.connect(lambda **_: None, weak=False)  # any receiver stops Celery from replacing the handlers
    return app
