"""SQLite has one writer, so no bundle may keep its lock for long: a nurse's save would wait."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby

from django.db import connection
from django.utils.translation import gettext as _

from predictions.interop.loading.entries import Entry
from predictions.interop.outcomes import Problem, refusal

MOST_IN_A_TRANSACTION = 200
MOST_PATIENTS = 10  # in a transaction or a step: each one's lists and counts are worked out again
READ_COUNTS_AS = 50
ENTRIES_A_STEP = 50


def too_costly(entries: Sequence[Entry], patients: int) -> Problem | None:
    """Why these cannot be one transaction. Those that were skipped cost nothing."""
    kept = (entry for entry in entries if not entry.is_settled)
    work = sum(READ_COUNTS_AS if entry.method == "GET" else entry.kind != "Encounter" for entry in kept)
    if connection.vendor != "sqlite" or (work <= MOST_IN_A_TRANSACTION and patients <= MOST_PATIENTS):
        return None
    text = _(
        "On a single PC, a transaction may have %(most)d entries to keep, about %(patients)d patients, and a GET "
        "counts as %(read)d. Send this bundle with the type batch, or in parts."
    ) % {"most": MOST_IN_A_TRANSACTION, "patients": MOST_PATIENTS, "read": READ_COUNTS_AS}
    return refusal(413, "too-costly", text, "Bundle.entry")


def cut(entries: Sequence[Entry], together: Callable[[Entry], Hashable] = id) -> Iterator[Sequence[Entry]]:
    """Into steps. Neighbours that belong together stay so, unless they alone are more than a step."""
    step: list[Entry] = []
    for _key, neighbours in groupby(entries, together):
        group = list(neighbours)
        for start in range(0, len(group), ENTRIES_A_STEP):
            longer = step + (part := group[start : start + ENTRIES_A_STEP])
            # A Patient entry has no record until it is saved.
            patients = {entry if entry.kind == "Patient" else entry.patient for entry in longer}
            if len(longer) > ENTRIES_A_STEP or len(patients) > MOST_PATIENTS:
                yield step
                longer = part
            step = longer
    if step:
        yield step
