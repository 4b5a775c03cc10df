"""Is the audit trail itself as it was written?"""

from collections.abc import Callable, Iterable, Iterator

from django.db.models import Count, Max, Min, Q
from django.utils.translation import gettext as _

from clinic.audit import digests, seals
from clinic.audit.models import Event, Seal, Verification
from clinic.audit.verifying.reading import UNREADABLE, readable


def check_tail(outside: Iterable[str]) -> Iterator[str]:
    for written in dict.fromkeys(outside):
        if not seals.is_in_chain(written):
            yield _(
                "The end of the audit trail was cut off, or an older database was put back: seal %(number)s is known "
                "outside the database but is not in it."
            ) % {"number": written.partition(":")[0]}


def check(result: Verification, report: Callable[[float], None]) -> Iterator[str]:
    newest = Seal.objects.aggregate(last=Max("number"))["last"] or 0
    expected, before = 1, ""
    for number, seal in _seals(newest):
        if number > expected:
            yield _("Seals %(first)d to %(last)d were deleted.") % {"first": expected, "last": number - 1}
        is_sound = seal is not None and seals.chain_of(seal, before) == seal.chain
        if not is_sound and number <= expected:
            yield _("Seal %(number)d was edited or inserted.") % {"number": number}
        events = readable(Event.objects.filter(seal=number))
        result.events += len(events)
        yield from _check_batch(events, seal if is_sound else None)
        expected, before, result.seal = number + 1, seal.chain if seal else "", str(seal or "")
        report(max(number, 0) / max(newest, 1))
    strays = Event.objects.filter(Q(seal__lt=1) | Q(seal__gt=newest)).exclude(seal__in=Seal.objects.values("number"))
    for stray in strays.values("seal").distinct():
        yield _("Seal %(seal)s is missing, though events name it.") % stray
    copies = Event.objects.values("mac").annotate(n=Count("pk"), first=Min("pk"), last=Max("pk")).filter(n__gt=1)
    for copy in copies.iterator():
        yield _("Audit event %(last)d was inserted: it is a copy of event %(first)d.") % copy


def _seals(newest: int) -> Iterator[tuple[int, Seal | None]]:
    remaining = Seal.objects.filter(number__lte=newest)
    while numbers := list(remaining.order_by("number").values_list("number", flat=True)[:200]):
        yield from readable(Seal.objects.filter(number__in=numbers)).items()
        remaining = Seal.objects.filter(number__gt=numbers[-1], number__lte=newest)


def _check_batch(events: dict[int, Event | None], seal: Seal | None) -> Iterator[str]:
    forged = [pk for pk, event in events.items() if not _is_signed(event)]
    for pk in forged:
        yield _("Audit event %(id)d was edited or inserted.") % {"id": pk}
    if not seal:
        return
    sealed = set(seal.event_ids)
    place = {"number": seal.number, "time": f"{seal.at:%Y-%m-%d %H:%M} UTC"}
    for pk in sorted(sealed - events.keys()):
        yield _("Audit event %(id)d was deleted from seal %(number)d of %(time)s.") % (place | {"id": pk})
    for pk in sorted(events.keys() - sealed - set(forged)):
        yield _("Audit event %(id)d was inserted under seal %(number)d of %(time)s.") % (place | {"id": pk})
    macs = (event.mac for event in events.values() if event)
    if not forged and sealed == events.keys() and seals.content_of(macs) != seal.content:
        yield _("The events under seal %(number)d of %(time)s were swapped or replaced.") % place


def _is_signed(event: Event | None) -> bool:
    try:
        return event is not None and digests.event_mac(event) == event.mac
    except UNREADABLE:
        return False
