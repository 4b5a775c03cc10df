"""Years of observations -> what can stand for today, and what from earlier must not be forgotten."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical import checks, danger
from patients.clinical.catalogue import MEASURES
from patients.clinical.criteria import Criteria
from patients.clinical.flags import CLASSIC_SYMPTOMS, Band, Flag, flags
from patients.clinical.measure import Section, Value
from patients.models import Diagnosis
from patients.record import person
from patients.services import measuring
from predictions.care.plan.record import Entry
from predictions.care.plan.unsaved import build_unsaved_entry
from predictions.interop import codes
from predictions.interop.cds.prefetch import Prefetch
from predictions.interop.reading.conditions import answer_on
from predictions.interop.reading.observations import SentObservation

_PAST_DIAGNOSIS = {"past_high_glucose": True}
_YEAR = timedelta(days=365)
_FRESH_FOR = {"glucose": timedelta(days=90), "hba1c": timedelta(days=90), "pregnant": timedelta(weeks=26)}
_PASSING = (Section.SYMPTOMS, Section.DANGER_SIGNS)
_REMEMBERED_FOR = 3 * _YEAR  # the longest wait between screenings
_STILL_URGENT = timedelta(days=2)


class Picture:
    def __init__(self, prefetch: Prefetch, facility: Facility) -> None:
        self.prefetch, self.facility, self.today = prefetch, facility, facility.today()
        self.gaps = list(prefetch.gaps)
        self.readable: list[SentObservation] = []
        self.latest: dict[str, SentObservation] = {}
        for sent in prefetch.observations:
            self._take(sent)
        self.used = [sent for sent in self.latest.values() if self._is_fresh(sent)]
        self.stale = [sent for sent in self.latest.values() if not self._is_fresh(sent)]
        self.values = self._values()
        self._pregnancies = [sent for sent in self.readable if "pregnant" in sent.values]

    def alerts(self) -> Iterator[tuple[danger.Alert, date | None]]:
        """Of each latest reading that is still live, and of all from the last two days. A faulty one has no day."""
        limits, shown = measuring.alert_limits(self.facility), set()
        context = {key: value for key, value in self.values.items() if key in ("pregnant", "ketones")}
        context |= {key: value for key, value in self.values.items() if MEASURES[key].section in _PASSING}
        for sent in self.readable:
            if self.today - sent.day <= (measuring.LIVE_FOR if self.latest[sent.name] is sent else _STILL_URGENT):
                of_context = danger.alerts({key: context[key] for key in context.keys() - sent.values.keys()}, limits)
                for alert in danger.alerts(context | sent.values, limits):
                    if alert.code not in shown and alert not in of_context:
                        shown.add(alert.code)
                        yield alert, sent.day
        ungraded = [sent for sent in self.prefetch.observations if sent.has_ungraded_ketones]
        for sent in (*self.prefetch.salvaged, *ungraded):
            for alert in sent.dangers(limits) if self.today - sent.day <= measuring.LIVE_FOR else ():
                if alert.code not in shown:
                    shown.add(alert.code)
                    yield alert, sent.day if sent in ungraded else None

    def build_entries(self, alerts: Sequence[danger.Alert]) -> list[Entry]:
        """Return the care plan's entries, oldest first: each dated reading that a rule reads, then today's values.

        `alerts` are those that are shown. Older readings count as imported history.
        """
        limits, entries = measuring.alert_limits(self.facility), []
        is_known = bool(self.values.get("known_diabetes"))
        dated_keys = {"systolic", "diastolic", *(("glucose", "hba1c", *CLASSIC_SYMPTOMS) if is_known else ())}
        context = {key: value for key, value in self.values.items() if key in ("pregnant", "known_diabetes", "age")}
        for sent in sorted(self.readable, key=lambda sent: sent.taken_at):
            if dated_keys & sent.values.keys() and self._is_fresh(sent):
                values = context | sent.values
                own = [alert for alert in danger.alerts(values, limits) if not alert.danger or alert in alerts]
                entry = build_unsaved_entry(values, own, sent.day)
                entries.append(replace(entry, is_imported_history=self.today - sent.day > measuring.LIVE_FOR))
        others = [alert for alert in alerts if not any(alert in entry.alerts for entry in entries)]
        current = {key: value for key, value in self.values.items() if key not in dated_keys}
        return [*entries, build_unsaved_entry(current, others, self.today)]

    def earlier_flags(self) -> list[Flag]:
        """Nothing here says that a doctor dealt with a raised test, so a later quiet one does not close it."""
        found: dict[tuple[str, Band], Flag] = {}
        for sent in self.readable:
            is_latest = self.latest[sent.name] is sent
            if sent.name not in ("glucose", "hba1c") or (is_latest and self._is_fresh(sent)):
                continue
            for flag in flags(sent.values | {"pregnant": self._was_pregnant(sent)}, Criteria(self.facility.criteria)):
                if is_latest or self.today - sent.day <= (_REMEMBERED_FOR if flag.band == Band.HIGH else _YEAR):
                    text = _("%(flag)s (%(day)s)") % {"flag": flag.text, "day": sent.day}
                    found.setdefault((sent.name, flag.band), replace(flag, text=text))
        raised = [each for each in self.prefetch.conditions if answer_on(each, self.today) == "past_high_glucose"]
        if any(each.kind in Diagnosis.LASTING or not each.has_ended for each in raised):
            return [
                *found.values(),
                Flag("past_diagnosis", Band.MEDIUM, _("Prediabetes or past diabetes is on record"), _PAST_DIAGNOSIS),
            ]
        return list(found.values())

    def _was_pregnant(self, test: SentObservation) -> bool:
        if self._is_fresh(test) and self.values.get("pregnant"):
            return True
        said = next((each for each in self._pregnancies if each.day <= test.day), None)
        if said and said.values["pregnant"] and test.day - said.day <= _FRESH_FOR["pregnant"]:
            return True
        return any(answer_on(each, test.day) == "pregnant" for each in self.prefetch.conditions)

    def _take(self, sent: SentObservation) -> None:
        faults = [sent.fault.issues[0].text] if sent.fault else list(checks.impossible(sent.values).values())
        # Old ketones say nothing of today, whatever they were.
        if faults and (self._is_fresh(sent) or sent.name not in (*self.latest, "ketones")):
            self.gaps += faults
        elif sent.values and not faults:
            self.readable.append(sent)
            latest = self.latest.setdefault(sent.name, sent)
            # A pressure may come as two observations.
            is_other_half = latest.taken_at == sent.taken_at and latest.values.keys().isdisjoint(sent.values)
            if sent.name == codes.PRESSURE and is_other_half:
                latest.values |= self.readable.pop().values

    def _is_fresh(self, sent: SentObservation) -> bool:
        if sent.name == "height" and self.prefetch.patient.age_on(sent.day) >= checks.ADULT_AGE:
            return True
        is_passing = sent.name == "ketones" or (sent.name in MEASURES and MEASURES[sent.name].section in _PASSING)
        return self.today - sent.day <= (measuring.LIVE_FOR if is_passing else _FRESH_FOR.get(sent.name, _YEAR))

    def _values(self) -> dict[str, Value]:
        values = {key: value for sent in reversed(self.used) for key, value in sent.values.items()}
        answers = {answer_on(condition, self.today) for condition in self.prefetch.conditions}
        values |= {answer: True for answer in answers if answer}
        values |= {key: value for key, value in person(self.prefetch.patient, self.today).items() if value}
        # Each is possible alone, so these are values that cannot go together.
        for key, problem in checks.impossible(values).items():
            self.gaps.append(problem)
            del values[key]
        self.gaps += [doubt for key, doubt in checks.unlikely(values).items() if key != "age"]
        return values
