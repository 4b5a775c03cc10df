"""The lists on Today and in Recall. Each reads one index from a key onwards, at a cost that does not grow."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from enum import IntEnum, auto
from functools import cached_property
from operator import attrgetter

from django.db.models import Q, QuerySet

from clinic import prepared
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission, Role
from patients.models import Patient, Visit
from patients.sharing.models import Grant
from predictions.care.plan.actions import EXPIRING_PRIORITIES, LIVE_PERIOD, Priority
from predictions.care.plan.rules.urgent import REFERRAL_URGENT_PERIOD
from predictions.care.state import Care, Screened, load_cares
from predictions.models import WorkItem

Lane = WorkItem.Lane

PAGE = 40
OWN_ENTRIES = 10
_MAX_BATCH_SIZE = 1000  # of candidates, where many in a row are shown in another list
TESTS_STAY_FOR = timedelta(days=7)  # after that an overdue test is in recall only
_URGENT_PRIORITIES = [priority for priority in Priority if priority <= Priority.SAME_DAY_READING]
_OTHER_PRIORITIES = [priority for priority in Priority if priority not in _URGENT_PRIORITIES]
_FLAG_PRIORITIES = [Priority.BY_RULE, Priority.VERY_HIGH, Priority.HIGH, Priority.MEDIUM]

Part = tuple[QuerySet[WorkItem], str]  # a stretch of a list, and the field that orders it: "-" in front for falling
KeyedItem = tuple[WorkItem, str]


class Section(IntEnum):
    """The lists on Today. A patient has one row, in the first list for which they have an item."""

    URGENT = auto()
    REFERRED = auto()
    DOCTOR = auto()
    BOOK = auto()
    EXPECTED = auto()
    TESTS = auto()
    CALLS = auto()


@dataclass(frozen=True)
class Page:
    items: list[WorkItem]
    has_more: bool
    next_key: str  # where the next page starts: values, not a position, so finished work does not shift it
    siblings: dict[int, list[WorkItem]] = field(default_factory=dict)  # on Today, all items of a row, by patient key

    @property
    def rows(self) -> list[tuple[WorkItem, list[WorkItem]]]:
        return [(item, self.siblings.get(item.patient_id, [item])) for item in self.items]


class Today:
    """What `user` sees on Today. It depends only on the facility and the roles, since colleagues' polls share it."""

    def __init__(self, user: User) -> None:
        self._facility, self._date = user.facility, user.facility.today()
        self._live_from = datetime.combine(self._date - LIVE_PERIOD, time(), user.facility.zone)
        is_nurse = Role.NURSE in user.roles
        is_shown = {
            Section.DOCTOR: user.can(Permission.DECIDE_CARE),
            Section.BOOK: is_nurse and user.facility.standing_order,
            Section.TESTS: is_nurse,
            Section.CALLS: is_nurse,
        }
        self.sections = [section for section in Section if is_shown.get(section, True)]

    def read_page(self, section: Section, after: str = "", size: int = PAGE) -> Page:
        siblings: dict[int, list[WorkItem]] = {}

        def keep_leading(candidates: list[KeyedItem]) -> list[KeyedItem]:
            rows = self._load_rows({item.patient_id for item, _key in candidates}, section)
            siblings.update({pk: [item for _section, item in row] for pk, row in rows.items()})
            return [(item, key) for item, key in candidates if rows[item.patient_id][:1] == [(section, item)]]

        return replace(_read_page(self._get_parts(section), after, size, keep_leading), siblings=siblings)

    @cached_property
    def _visitor_ids(self) -> list[int]:
        """The patients of other facilities for whom something urgent was found here."""
        return list(Grant.objects.current().filter(facility=self._facility.pk).values_list("patient", flat=True))

    def _filter_visitors(self) -> QuerySet[WorkItem]:
        return WorkItem.objects.filter(patient__in=self._visitor_ids)

    def _get_parts(self, section: Section) -> list[Part]:
        """Return index ranges that hold all the items of `section`."""
        own = WorkItem.objects.filter(facility=self._facility.pk)
        match section:
            case Section.REFERRED:
                referred = {"lane": Lane.REFER, "due__gte": self._date - REFERRAL_URGENT_PERIOD}
                return [(items.filter(**referred), "-due") for items in (self._filter_visitors(), own)]
            case Section.URGENT:  # newest first: that patient is still in the building
                sources = [self._filter_visitors(), own]
                return [(self._filter_live(items, rank), "-since") for rank in _URGENT_PRIORITIES for items in sources]
            case Section.DOCTOR:
                return [(self._filter_live(own, rank), "since") for rank in _OTHER_PRIORITIES[:-1]]
            case Section.BOOK:
                return _split_by_rank(own.filter(lane=Lane.BOOK), "since", _FLAG_PRIORITIES)
            case Section.EXPECTED:
                return [(own.filter(expected_on=self._date), "expected_on")]
            case Section.TESTS:  # today's first, then the lately missed, then those to come
                tests = own.filter(lane=Lane.TESTS)
                due = tests.filter(due__range=(self._date - TESTS_STAY_FOR, self._date))
                return [(due, "-due"), (tests.filter(due__gt=self._date), "due")]
            case Section.CALLS:
                return _split_by_rank(own.filter(call_on__lte=self._date), "call_on", Priority)

    def _filter_live(self, items: QuerySet[WorkItem], rank: Priority) -> QuerySet[WorkItem]:
        items = items.filter(lane=Lane.DOCTOR, rank=rank)
        return items.filter(since__gte=self._live_from) if rank in EXPIRING_PRIORITIES else items

    def _load_rows(self, patient_ids: set[int], read: Section) -> dict[int, list[tuple[Section, WorkItem]]]:
        """Return each patient's items on Today with their sections, the leading one first."""
        rows = defaultdict(list)
        sections = (*self.sections, read)
        for item in sorted(prepared.rows(WorkItem, "patient_id", patient_ids), key=attrgetter("rank", "due", "pk")):
            membership = self._get_membership(item)
            if section := next(filter(membership.get, sections), None):
                rows[item.patient_id].append((section, item))
        for row in rows.values():
            row.sort(key=lambda pair: pair[0])
        return rows

    def _get_membership(self, item: WorkItem) -> dict[Section, bool]:
        """Return whether `item` belongs to each section. Another facility's item can only be urgent or referred."""
        is_live = item.lane == Lane.DOCTOR and (item.rank not in EXPIRING_PRIORITIES or item.since >= self._live_from)
        membership = {
            Section.URGENT: is_live and item.rank in _URGENT_PRIORITIES,
            Section.REFERRED: item.lane == Lane.REFER and item.due >= self._date - REFERRAL_URGENT_PERIOD,
        }
        if item.facility_id != self._facility.pk:
            return membership
        return membership | {
            Section.DOCTOR: is_live,
            Section.BOOK: item.lane == Lane.BOOK,
            Section.EXPECTED: item.expected_on == self._date,
            Section.TESTS: item.lane == Lane.TESTS and item.due >= self._date - TESTS_STAY_FOR,
            Section.CALLS: item.call_on is not None and item.call_on <= self._date,
        }


def recall(
    user: User,
    *,
    kind: str = "",
    until: date | None = None,
    flagged_only: bool = False,
    after: str = "",
    size: int = PAGE,
) -> Page:
    items = WorkItem.objects.filter(facility=user.facility_id, recall_on__lte=until or user.facility.today())
    ranks = [rank for rank in Priority if not flagged_only or rank <= Priority.HIGH]
    return _read_page(_split_by_rank(items.filter(kind=kind) if kind else items, "recall_on", ranks), after, size)


def own_entries(user: User) -> list[tuple[Screened, Care]]:
    """Return the last visit of each patient for whom `user` entered one today, latest first."""
    midnight = datetime.combine(user.facility.today(), time(), user.facility.zone)
    entered = Visit.objects.current().visible_to(user).filter(entered_by=user, entered_at__gte=midnight, source="page")
    latest: dict[int, Visit] = {}
    for visit in entered.order_by("-entered_at")[:OWN_ENTRIES]:
        latest.setdefault(visit.patient_id, visit)
    cares = {care.patient.pk: care for care in load_cares(latest)}
    return [(screened, cares[pk]) for pk, visit in latest.items() if (screened := cares[pk].screened(visit))]


def _split_by_rank(items: QuerySet[WorkItem], order: str, ranks: Iterable[int]) -> list[Part]:
    """One query for each rank: a single one would scan all that is not yet due."""
    return [(items.filter(rank=rank), order) for rank in ranks]


def _read_page(
    parts: Sequence[Part],
    after: str,
    size: int,
    keep: Callable[[list[KeyedItem]], list[KeyedItem]] | None = None,
) -> Page:
    """Return `size` items after the key `after`, of those that `keep` returns."""
    keyed_items: list[KeyedItem] = []
    batch_size = size + 1 + (size // 2 if keep else 0)
    while len(keyed_items) <= size:
        candidates = _read_items(parts, after, batch_size)
        keyed_items += keep(candidates) if keep and candidates else candidates
        if len(candidates) < batch_size:
            break
        after, batch_size = candidates[-1][1], min(4 * batch_size, _MAX_BATCH_SIZE)
    shown = [item for item, _key in keyed_items[:size]]
    patients = {patient.pk: patient for patient in prepared.rows(Patient, "id", {item.patient_id for item in shown})}
    for item in shown:
        item.patient = patients[item.patient_id]
    return Page(shown, len(keyed_items) > size, keyed_items[len(shown) - 1][1] if shown else "")


def _read_items(parts: Sequence[Part], after: str, count: int) -> list[KeyedItem]:
    first, value, pk = _read_key(after)
    keyed_items: list[KeyedItem] = []
    for number, (items, order) in list(enumerate(parts))[first:]:
        name, falls = order.removeprefix("-"), order.startswith("-")
        if value and number == first:
            beyond = "lt" if falls else "gt"
            later = Q(**{f"{name}__{beyond}": value}) | Q(**{f"pk__{beyond}": pk})
            items = items.filter(later, **{f"{name}__{beyond}e": value})
        ordered = items.order_by(order, "-pk" if falls else "pk")[: count - len(keyed_items)]
        keyed_items += [(item, f"{number}_{getattr(item, name).isoformat()}_{item.pk}") for item in ordered]
        if len(keyed_items) == count:
            break
    return keyed_items


def _read_key(key: str) -> tuple[int, date | None, int]:
    try:
        part, value, pk = key.split("_")
        return int(part), (datetime if "T" in value else date).fromisoformat(value), int(pk[:18])
    except ValueError:
        return 0, None, 0
