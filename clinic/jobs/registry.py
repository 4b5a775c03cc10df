"""The kinds of job. An app declares its own in a module named `jobs`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import TYPE_CHECKING

from clinic.jobs.models import Job

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Handler = Callable[[Job], None]


class Queue(StrEnum):
    QUICK = "quick"  # someone is waiting for it: nothing here may take more than a moment
    SLOW = "slow"


@dataclass(frozen=True)
class Kind:
    run: Handler
    queue: Queue
    every: timedelta | None
    on_failure: Handler | None
    label: StrOrPromise
    can_retry: bool


KINDS: dict[str, Kind] = {}


def job(
    name: str,
    *,
    queue: Queue = Queue.SLOW,
    every: timedelta | None = None,
    on_failure: Handler | None = None,
    label: StrOrPromise = "",
    can_retry: bool = True,
) -> Callable[[Handler], Handler]:
    """A handler may run twice, after a crash, so it must be safe to repeat.

    With `every` it runs once in each such period, however late in it the PC is switched on.
    `on_failure` runs in the transaction that marks the job as failed for good.
    The system page calls it `label`, and with `can_retry` lets an admin run a failed one again.
    """

    def register(run: Handler) -> Handler:
        KINDS[name] = Kind(run, queue, every, on_failure, label or name.replace("_", " ").capitalize(), can_retry)
        return run

    return register
