"""Prometheus metrics: requests as this process saw them, and the rest read from the database at each scrape."""

import os
from collections.abc import Iterator

from django.db import Error
from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

REGISTRY = CollectorRegistry()
_REQUESTS = Histogram(
    "diascreen_request_seconds",
    "Time to answer, by route and status. Each web process counts its own.",
    ["route", "status", "process"],
    buckets=(0.025, 0.1, 0.3, 1, 3, 10),
    registry=REGISTRY,
)


def count_request(route: str, status: int, seconds: float) -> None:
    _REQUESTS.labels(route, status, os.getpid()).observe(seconds)


def _gauge(name: str, text: str, values: float | dict[str, float], label: str = "") -> GaugeMetricFamily:
    if not isinstance(values, dict):
        return GaugeMetricFamily(f"diascreen_{name}", text, value=values)
    gauge = GaugeMetricFamily(f"diascreen_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([str(key)], value)
    return gauge


def _gauges() -> Iterator[GaugeMetricFamily]:
    from clinic.operations.status import Status

    status = Status()
    queues, backup, verification = status.queues, status.backup, status.verification
    yield _gauge("workers", "Live workers.", {q.name: len(q.workers) for q in queues}, "queue")
    yield _gauge("sweep_up", "Whether beat, the broker and a quick worker all work.", status.is_sweeping)
    yield _gauge("jobs_waiting", "Jobs not yet started.", {q.name: q.waiting for q in queues}, "queue")
    yield _gauge("jobs_running", "Jobs under way.", {q.name: q.running for q in queues}, "queue")
    waits = {queue.name: queue.wait.total_seconds() for queue in queues}
    yield _gauge("queue_age_seconds", "How long the oldest job has waited.", waits, "queue")
    yield _gauge("jobs_failed", "Failed jobs of the last 30 days.", status.failed.count())
    yield _gauge("disk_free_bytes", "Room on this host.", {disk.name: disk.free for disk in status.disks}, "folder")
    yield _gauge("database_bytes", "The database's size.", status.database_bytes)
    yield _gauge("last_backup_timestamp_seconds", "0 if there is none.", backup.at.timestamp() if backup else 0)
    verified_at = verification.at.timestamp() if verification else 0
    yield _gauge("last_verification_timestamp_seconds", "0 if there is none.", verified_at)
    yield _gauge("verification_problems", "What the last one found.", verification.problems if verification else 0)


class _FromDatabase(Collector):
    def collect(self) -> list[GaugeMetricFamily]:
        try:
            found = list(_gauges())
        except Error:
            found = []
        return [_gauge("database_up", "Whether the database answers.", bool(found)), *found]


REGISTRY.register(_FromDatabase())
