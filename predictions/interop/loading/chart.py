"""Where each of one patient's Observations goes: nowhere if it is known, else into a visit or a result."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from uuid import UUID, uuid4

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical import checks, stored
from patients.clinical.measure import Observations, Quantity
from patients.models import LabOrder, LabResult, LabTest, Source
from patients.services.results import ResultEntry, check_result
from predictions.interop.loading.conditions import Conditions, question
from predictions.interop.loading.drafts import Draft, Drafts, is_repeatable
from predictions.interop.loading.entries import Entry, require_retirable
from predictions.interop.loading.history import History
from predictions.interop.loading.receipts import Receipts, receipt_for
from predictions.interop.models import ObservationReceipt
from predictions.interop.outcomes import Skipped, impossible, information, warning
from predictions.interop.reading.conditions import answer_on
from predictions.interop.reading.observations import WITHDRAWN, SentObservation
from predictions.interop.serving.patient_search import as_uuid

LONGEST_ENCOUNTER = timedelta(days=2)  # so that a long stay does not put today's reading in an old visit
_TEST_OF = {"hba1c": LabTest.HBA1C, "fasting": LabTest.FASTING, "ogtt_2h": LabTest.OGTT}


class Chart:
    def __init__(self, conditions: Conditions, receipts: Sequence[ObservationReceipt], facility: Facility) -> None:
        self.conditions, self.record, self.facility = conditions, conditions.record, facility
        self.drafts = Drafts(self.record, facility)
        self.open_orders = list(self.record.open_orders)
        self.new_results: dict[UUID, ResultEntry] = {}
        self.voided_results: list[LabResult] = []
        self.receipts = Receipts(receipts)
        self._stored_results = {result.origin: result for result in self.record.results}
        self.history = History(self.record, self.receipts)

    def take(self, entry: Entry, sent: SentObservation) -> UUID | None:
        """The origin of the visit or result that holds it."""
        receipt = receipt_for(sent, self.record.patient)
        if repeat := self.receipts.repeated_by(receipt):
            entry.issues.append(information(_("This observation was loaded before."), "duplicate"))
            return repeat.origin
        earlier = self.receipts.replaced_by(receipt)
        if earlier:
            require_retirable(self.conditions.by, (row for row in self.record.measured if row.origin == earlier.origin))
        if sent.status in WITHDRAWN:
            was_removed = earlier is not None and self._remove(earlier)
            if was_removed or receipt.identity:
                self.receipts.add(receipt)
            if not was_removed:
                raise Skipped("not-found", _("This observation is withdrawn, and no value here rests on it alone."))
            entry.issues.append(warning(_("The value was withdrawn. It stays in the history.")))
            return None
        receipt.origin = self._amend(entry, sent, receipt, earlier) if earlier else self._place(entry, sent, receipt)
        self.receipts.add(receipt)
        return receipt.origin

    def finish(self) -> None:
        """Answer on the visits what the patient's history and conditions say."""
        conditions, last_day = self.conditions, self.record.patient.died_on or date.max
        for draft in self.drafts.by_origin.values():
            if not draft.stored and draft.values:
                draft.values = dict.fromkeys(self._standing(draft.day), True) | draft.values
                # Or the record would go on presuming the pregnancy of an earlier visit.
                if conditions.has_just_given_birth(draft.day) and not self.history.may_be_pregnant(draft.day):
                    draft.values.setdefault("pregnant", False)
            elif draft.stored and draft.stored.source == Source.FHIR and draft.day <= last_day:
                self._update_answers(draft)
        for report in filter(conditions.is_open_report, conditions.added):
            if not any(draft.values.get("known_diabetes") for draft in self.drafts.by_origin.values()):
                # With no visit to say so, the chart would not show it.
                day = min(report.since or self.facility.today(), last_day)
                noon = min(datetime.combine(day, time(12), self.facility.zone), timezone.now())
                self.drafts.add({"known_diabetes": True}, noon, day)

    def _amend(self, entry: Entry, sent: SentObservation, new: ObservationReceipt, old: ObservationReceipt) -> UUID:
        """The old value must not be lost to a new one that turns out to be impossible."""
        self.drafts.check(Draft(sent.taken_at, sent.day, sent.values), {})
        holder = self.drafts.by_origin.get(old.origin) if old.origin else None
        before = {draft: dict(draft.values) for draft in (self.drafts.by_day[holder.day] if holder else ())}
        if self._remove(old):
            entry.issues.append(warning(_("This replaces the value sent earlier, which stays in the history.")))
        try:
            return self._place(entry, sent, new)
        except Skipped:
            for draft, values in before.items():
                draft.values = values
            raise

    def _remove(self, receipt: ObservationReceipt) -> bool:
        values, origin = stored.from_json(receipt.values), receipt.origin
        result: LabResult | ResultEntry
        if origin in self.new_results:
            result = self.new_results.pop(origin)
        elif origin in self._stored_results:
            if list(self._stored_results[origin].quantities.values()) != [values.get("hba1c") or values["glucose"]]:
                return False
            self.voided_results.append(result := self._stored_results.pop(origin))
        else:
            return self.drafts.remove(values, origin)
        self.open_orders += [result.order] if result.order else []
        return True

    def _place(self, entry: Entry, sent: SentObservation, receipt: ObservationReceipt) -> UUID:
        day = self._day_of(sent, receipt)
        if origin := self._holder(sent, receipt, day):
            entry.issues.append(information(_("The record already holds this value."), "duplicate"))
            return origin
        if result := self._as_result(sent):
            doubts = list(checks.unlikely(sent.values).values())
            origin = result.origin = uuid4()
            result.note = "\n".join(map(_unconfirmed, doubts))
            self.new_results[origin] = result
        else:
            draft, is_further = self.drafts.add(sent.values, sent.taken_at, day)
            doubts, origin = self.drafts.doubts(draft, sent.values), draft.origin
            draft.notes += map(_unconfirmed, doubts)
            self.history.add(sent.values, draft.day)
            if sent.name == "hba1c":
                text = _("No HbA1c was booked, so its reliability is unknown. It can raise a flag, but clears nobody.")
                entry.issues.append(information(text))
            if is_further:
                entry.issues.append(warning(_("That day's visit has another reading, so this is a further visit.")))
        entry.status = 201
        entry.issues += [warning(_unconfirmed(doubt), "value") for doubt in doubts]
        return origin

    def _day_of(self, sent: SentObservation, receipt: ObservationReceipt) -> date:
        origins = (as_uuid(sent.encounter), *self.receipts.origins_of_encounter(receipt))
        draft = next(filter(None, map(self.drafts.by_origin.get, filter(None, origins))), None)
        return draft.day if draft and abs(sent.taken_at - draft.taken_at) <= LONGEST_ENCOUNTER else sent.day

    def _holder(self, sent: SentObservation, receipt: ObservationReceipt, day: date) -> UUID | None:
        """A row with this very value: typed in, say, or read from here. One measured again later is news."""
        for draft in self.drafts.by_day[day]:
            if draft.holds(sent.values) and not (
                is_repeatable(sent.values) and self.receipts.came_at_another_time(receipt, draft.origin)
            ):
                return draft.origin
        part, value = _part(sent.values)
        results = (each for each in self._stored_results.values() if each.date == day) if value else ()
        return next((each.origin for each in results if each.quantities.get(part) == value), None)

    def _as_result(self, sent: SentObservation) -> ResultEntry | None:
        """Only for a booked test. Any other value is a screening reading, which can flag but clears nobody.

        The order alone says whether anything makes an HbA1c unreliable for this patient.
        """
        part, value = _part(sent.values)
        if not value or part not in _TEST_OF or sent.values.keys() - {sent.name, "glucose_timing", "glucose_device"}:
            return None
        order = self._order_for(_TEST_OF[part], sent.day)
        device = str(sent.values.get("glucose_device", "laboratory" if part == "hba1c" else ""))
        if not (order and (device == "laboratory" or (device == "meter" and self.facility.meter_may_diagnose))):
            return None
        answers = self._standing(sent.day)
        answers |= {key for draft in self.drafts.by_day[sent.day] for key, each in draft.values.items() if each is True}
        result = ResultEntry(
            patient=self.record.patient,
            taken_at=sent.taken_at,
            test=_TEST_OF[part],
            values={part: value},
            order=order,
            device=device,
            pregnant="pregnant" in answers or self.history.may_be_pregnant(sent.day),
            source=Source.FHIR,
            confirmed=True,
        )
        try:
            check_result(result, self.facility)
        except ValidationError as error:
            raise impossible(error) from None
        self.open_orders.remove(order)
        return result

    def _order_for(self, test: str, day: date) -> LabOrder | None:
        booked = (order for order in self.open_orders if self.facility.date_of(order.entered_at) <= day)
        return next((order for order in booked if order.test == test), None)

    def _standing(self, day: date) -> set[str]:
        """The questions that are answered yes on a new visit of that day."""
        answers = self.conditions.answers(day) | self.history.answers(day)
        # Whatever the day: a flag on the years before the diagnosis would call a known patient in as new.
        if self.conditions.reports_diabetes:
            answers.add("known_diabetes")
        return answers - ({"pregnant", "past_gestational_diabetes"} if self.record.patient.sex == "male" else set())

    def _update_answers(self, draft: Draft) -> None:
        """Of a stored visit. Changing one reopens its flag, so an old one changes only for known diabetes."""
        assert draft.stored
        standing = self._standing(draft.day) if self.conditions.added or self.conditions.retired else set()
        for row in (*self.conditions.retired, *self.conditions.added):
            key = question(row)
            if (draft.stored.historical and key != "known_diabetes") or self.receipts.brought(draft.origin, key):
                continue
            if key not in standing and row.retired_at and not row.diagnosis_id and draft.values.get(key):
                del draft.values[key]
            elif key in standing and draft.values and answer_on(row, draft.day - timedelta(days=1)) == key:
                draft.values.setdefault(key, True)


def _part(values: Observations) -> tuple[str, Quantity | None]:
    """What the values would be as part of a confirmatory test."""
    value = values.get("hba1c") or values.get("glucose")
    part = "hba1c" if "hba1c" in values else str(values.get("glucose_timing"))
    return part, value if isinstance(value, Quantity) else None


def _unconfirmed(doubt: str) -> str:
    return _("%(doubt)s It was saved as sent, and nobody has confirmed it.") % {"doubt": doubt}
