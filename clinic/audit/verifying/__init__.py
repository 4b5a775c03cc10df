"""Looks for changes that did not come through DiaScreen. It reads in small batches and holds no lock."""

import time
from collections.abc import Callable, Sequence
from itertools import chain

from django.db import transaction

from clinic.accounts.models import User
from clinic.audit import seals, services
from clinic.audit.models import Verification
from clinic.audit.verifying import events, rows

MOST_LISTED = 200


def last() -> Verification | None:
    return Verification.objects.order_by("pk").last()


def verify(
    *,
    by: User | None = None,
    known_seals: Sequence[str] = (),
    report: Callable[[float], None] = lambda share: None,
    found: Callable[[str], None] = lambda finding: None,
) -> Verification:
    """`known_seals` were written down earlier. `found` gets every finding; only the first are stored."""
    began = time.monotonic()
    outside = [*seals.kept_outside(), *known_seals]
    # Before the first seal there is no tail to lose.
    result = Verification(tail_checked=bool(outside) or not seals.latest())
    seals.seal_all()
    for finding in chain(
        events.check_tail(outside),
        events.check(result, lambda share: report(share / 2)),
        rows.check(result, lambda share: report((1 + share) / 2)),
    ):
        found(finding)
        result.problems += 1
        if len(result.findings) < MOST_LISTED:
            result.findings.append(finding)
    result.seconds = time.monotonic() - began
    with transaction.atomic():
        result.save()
        services.note(by, "audit.verified", problems=result.problems)
    seals.seal_all()  # or with no worker running, this last event could be cut off unseen
    return result
