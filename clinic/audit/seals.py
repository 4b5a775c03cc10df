"""Chains events in batches, so that none can go missing, and keeps the chain's end outside the database."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from django.db import IntegrityError, transaction
from django.utils import timezone
from filelock import FileLock

from clinic import store
from clinic.audit import digests
from clinic.audit.models import Event, Seal
from clinic.jobs.pacing import Rests

BATCH = 2000
WRITTEN = re.compile(r"\d{1,18}:[0-9a-f]{64}")


def latest() -> str:
    """The end of the chain, as text to keep elsewhere; empty before the first seal."""
    return str(Seal.objects.order_by("number").last() or "")


def seal_all() -> None:
    """Everything written until now."""
    newest = Event.objects.order_by("pk").values_list("pk", flat=True).last()
    rests = Rests()
    while newest and Event.objects.filter(seal=None, pk__lte=newest).exists():
        with rests.step():
            seal_batch()


def seal_batch() -> int:
    """Returns how many events it sealed."""
    # Read first: of two sealers that see the same events, both then claim the same number, and one gives way.
    before = Seal.objects.order_by("number").last()
    # Not "above the last id": on Postgres, ids commit out of order.
    events = list(Event.objects.filter(seal=None).order_by("pk").values_list("pk", "mac")[:BATCH])
    if events:
        ids, macs = zip(*events, strict=True)
        seal = Seal(number=before.number + 1 if before else 1, at=timezone.now(), runs=_runs(ids))
        seal.content = content_of(macs)
        seal.chain = chain_of(seal, before.chain if before else "")
        try:
            with transaction.atomic():
                seal.save(force_insert=True)
                Event.objects.filter(pk__in=ids).update(seal=seal.number)
        except IntegrityError:
            return 0
    _advance_outside()
    return len(events)


def content_of(macs: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(macs).encode()).hexdigest()


def chain_of(seal: Seal, before: str) -> str:
    return digests.mac(["seal", before, seal.number, seal.at, seal.runs, seal.content])


def is_in_chain(written: str) -> bool:
    number, _, chain = written.partition(":")
    return Seal.objects.filter(number=int(number), chain=chain).exists()


def outside_path() -> Path:
    """Named after the audit key, so that another database used with this folder is not held to it."""
    return store.data_folder() / f"seal-{digests.mac('outside')[:8]}.txt"


def kept_outside() -> list[str]:
    path = outside_path()
    return WRITTEN.findall(path.read_text(errors="replace")) if path.exists() else []


def keep_outside(*written: str) -> None:
    """Replaces what is kept. After a restore, give it the backup's seal."""
    with store.writing(outside_path()) as file:
        file.writelines(f"{seal}\n".encode() for seal in written)


def _advance_outside() -> None:
    with FileLock(outside_path().with_suffix(".lock")):
        kept = kept_outside()
        # A seal that the database has lost stays, or sealing on would hide that its tail was cut off.
        wanted = [*(seal for seal in kept if not is_in_chain(seal)), *filter(None, [latest()])]
        if wanted != kept:
            keep_outside(*wanted)


def _runs(ids: Sequence[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for pk in ids:
        if runs and runs[-1][1] == pk - 1:
            runs[-1][1] = pk
        else:
            runs.append([pk, pk])
    return runs
