"""The database, the broker and logs: SQLite and folders by default, Postgres and Redis when their URLs are set."""

import secrets
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from clinic import store

_env = environ.Env()

DATA_FOLDER = store.data_folder()
DATA_FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
BACKUP_FOLDER = Path(_env.str("DIASCREEN_BACKUPS", default="") or DATA_FOLDER / "backups").resolve()
METRICS_TOKEN = _env.str("DIASCREEN_METRICS_TOKEN", default="")

_database: dict[str, Any]
if _env.str("DATABASE_URL", default=""):
    if not _env.str("DATABASE_URL").startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://. For SQLite, leave it unset.")
    _database = _env.db_url("DATABASE_URL")
    _database["CONN_HEALTH_CHECKS"] = True
    _database["OPTIONS"] = {
        # The pool's pause between attempts doubles until `reconnect_timeout`, so a short one notices a restart soon.
        "pool": {"min_size": 1, "max_size": 10, "timeout": 10, "reconnect_timeout": 3},
        "connect_timeout": 5,
        # Every query is short, and would take longer to compile or to share among workers than to run.
        "options": "-c jit=off -c max_parallel_workers_per_gather=0",
        "application_name": f"diascreen {secrets.token_hex(4)}",  # a restore looks for other processes by this
        **_database.get("OPTIONS", {}),
    }
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_FOLDER / store.DATABASE_FILE,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # FULL: a visit that was acknowledged survives a power cut.
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; "
                "PRAGMA journal_size_limit=16000000"
            ),
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    }
DATABASES = {"default": _database}
# Each process has its own, and it holds nothing that another must see. A busy user has some twenty entries.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 10_000}}}

BROKER_FOLDER = DATA_FOLDER / "broker"
REDIS_URL = _env.str("REDIS_URL", default="")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"max_retries": 0}  # the sweep resends what was not published
if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    # The database makes acknowledgements needless, and one that times out leaves the worker deaf for good.
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"socket_timeout": 2, "socket_connect_timeout": 2, "ack_emulation": False}
else:
    BROKER_FOLDER.mkdir(exist_ok=True)
    CELERY_BROKER_URL = "localhost"
    CELERY_BROKER_TRANSPORT = "clinic.jobs.folder_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS |= {"folder": str(BROKER_FOLDER)}
CELERY_BROKER_CONNECTION_TIMEOUT = 2
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "quick"
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {
    name: {"exchange": name, "routing_key": name} for name in ("quick", "slow")
}
CELERY_WORKER_POOL = "solo"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_BEAT_SCHEDULER = "clinic.jobs.scheduler:Scheduler"

LOGGING_CONFIG = "clinic.operations.logs.configure"
LOGGING = {"level": _env.str("DIASCREEN_LOG_LEVEL", default="").upper()}
