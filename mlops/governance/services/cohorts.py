"""The labels as columns, for the statistics."""

from collections.abc import Iterable
from dataclasses import fields
from datetime import date, timedelta
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import Min
from django.utils import timezone

from mlops.governance.models import DriftAlert, Label
from mlops.ml.monitoring.cohort import Cohort
from patients.models import Patient

REACH, MOST_EPISODES = timedelta(days=730), 200_000
_EPOCH, _CHUNK = date(1970, 1, 1), 2000
_PLAIN = [field.name for field in fields(Cohort) if field.name not in ("day", "inputs")]
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("patient", "facility", "version", "rule_rank", "route"), np.int64),
    **dict.fromkeys(("held_out", "outreach", "flagged", "reviewed", "overridden"), bool),
    **dict.fromkeys(("sex", "age_band", "meter", "timing"), str),
    "date": "datetime64[D]",
}


def day_of(moment: date) -> int:
    return (moment - _EPOCH).days


def date_of(day: int) -> date:
    return _EPOCH + timedelta(days=day)


def load(inputs: Iterable[str]) -> Cohort:
    """The latest episodes. They are read in chunks, so that a worker never holds them all as Python objects."""
    recent = Label.objects.filter(taken_at__gte=timezone.now() - REACH).order_by("-taken_at")
    rows = recent.values("inputs", "date", *_PLAIN)[:MOST_EPISODES].iterator(_CHUNK)
    plain: dict[str, list[Any]] = {name: [] for name in ("date", *_PLAIN)}
    given: dict[str, list[Any]] = {name: [] for name in ("glucose", *inputs)}
    while True:
        chunk = list(islice(rows, _CHUNK))
        for row in chunk:
            row["version"] = row["version"] or 0  # the score failed
        for name, parts in plain.items():
            parts.append(np.array([row[name] for row in chunk], _TYPES.get(name, float)))
        for name, parts in given.items():
            parts.append(np.array([row["inputs"].get(name) for row in chunk], float))
        if not chunk:
            break
    day = np.concatenate(plain.pop("date")).astype(np.int64)
    oldest_first = np.argsort(-day, kind="stable")[::-1]
    columns = {name: np.concatenate(plain.pop(name))[oldest_first] for name in list(plain)}
    columns["meter"] = _one_spelling(columns["meter"])
    _allow_for_merges(columns)
    values = {name: np.concatenate(given.pop(name))[oldest_first] for name in list(given)}
    return Cohort(day=day[oldest_first], inputs=values, **columns)


def trusted(cohort: Cohort) -> Cohort:
    """Without what a meter read while it was under an alert: a model must not learn, or be judged by, its fault."""
    doubtful, meter = np.zeros(len(cohort), bool), np.char.lower(cohort.meter)
    for alert in DriftAlert.objects.filter(setting="meter"):
        during = (cohort.day >= day_of(alert.since)) & (cohort.day <= day_of(alert.last_seen) + 1)
        doubtful |= during & (cohort.facility == alert.facility_id) & (meter == alert.meter.lower())
    return cohort[~doubtful]


def _one_spelling(meters: Any) -> Any:
    _, latest, own = np.unique(np.char.lower(meters[::-1]), return_index=True, return_inverse=True)
    return meters[::-1][latest][own[::-1]]


def _allow_for_merges(columns: dict[str, Any]) -> None:
    """A merged record may hold episodes that were trained on under the other record, so it is never unseen."""
    # A range, since SQLite would answer IS NOT NULL by reading every patient.
    merged = Patient.objects.filter(merged_into__gt=0).values_list("merged_into").annotate(Min("pk"))
    oldest, patient = dict(merged), columns["patient"]
    rows = np.isin(patient, list(oldest))
    columns["held_out"][rows] = False
    patient[rows] = [min(pk, oldest[pk]) for pk in patient[rows].tolist()]
