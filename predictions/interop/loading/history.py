"""What a visit takes over from earlier ones, since no nurse is there to ask again."""

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import replace
from datetime import date
from operator import attrgetter

from patients.clinical.catalogue import in_section
from patients.clinical.measure import Observations, Section
from patients.models import Source, Visit
from patients.record import Record
from predictions.interop.loading.receipts import Receipts

# Presuming one of these could reassure, or stop the screening.
_NOT_PRESUMED = {"known_diabetes", "physically_active", "daily_fruit_or_vegetables"}
_PRESUMED = {each.key for each in (*in_section(Section.HISTORY), *in_section(Section.MORE_HISTORY))} - _NOT_PRESUMED
_PRESUMED_BY_THE_RECORD = ("pregnant", "past_gestational_diabetes")
_DAY = attrgetter("date")


class History:
    """Only what someone said counts: a presumption must not renew itself."""

    def __init__(self, record: Record, receipts: Receipts) -> None:
        self.record = record
        self._asked: defaultdict[str, list[Visit]] = defaultdict(list)  # by question, oldest first
        for visit in record.visits:
            for key in _PRESUMED & visit.answers.keys():
                if visit.source != Source.FHIR or receipts.brought(visit.origin, key):
                    self._asked[key].append(visit)

    def add(self, values: Observations, day: date) -> None:
        for key in _PRESUMED & values.keys():
            insort(self._asked[key], Visit(date=day, answers=values), key=_DAY)

    def answers(self, day: date) -> set[str]:
        """The questions whose last answer by that day was yes."""
        lasting = (key for key in self._asked if key not in _PRESUMED_BY_THE_RECORD)
        return {key for key in lasting if any(visit.answers[key] for visit in self._last(key, day))}

    def may_be_pregnant(self, day: date) -> bool:
        """As the record will presume it, once what has just been sent is saved."""
        return replace(self.record, visits=self._last("pregnant", day)).may_be_pregnant(day)

    def _last(self, key: str, day: date) -> list[Visit]:
        place = bisect_right(self._asked[key], day, key=_DAY)
        return self._asked[key][max(place - 1, 0) : place]
