"""What the clinic's records already hold of some of a file's rows."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from clinic.accounts.models import User
from patients.imports import carried, held, matching
from patients.imports.entries import Entry, content
from patients.imports.models import Batch
from patients.imports.people import Person
from patients.imports.rows import Row
from patients.models import ClinicalRow, LabResult, Patient, Visit


class Known:
    def __init__(self, by: User, everyone: Sequence[Person]) -> None:
        self._by, self._everyone = by, everyone

    def load(self, rows: Sequence[Row], matches: Sequence[matching.Match]) -> None:
        """In place of whatever was loaded before."""
        candidates = {patient for match in matches for patient in (*match.same, *match.possible)}
        exported = [row for row in rows if row.key]
        any_day = exported or not all(row.is_dated for row in rows)
        self.held = held.load(candidates, None if any_day else {row.day for row in rows if row.day})
        self.visible: set[int] = set()
        if candidates:
            found = Patient.objects.visible_to(self._by).filter(pk__in=[patient.pk for patient in candidates])
            self.visible.update(found.values_list("pk", flat=True))
        self.decided: dict[Hashable, ClinicalRow] = {
            (row.patient_id, carried.mark(kind, row)): row
            for kind, row in carried.load(candidates if exported else ())
            if not (row.retired_at and (row._meta.label, row.pk) in self._undone)
        }
        self.taken: set[object] = set()  # an export's clinic numbers and origins that are in use here
        if exported:
            numbers = Patient.objects.filter(number__in=[matching.clinic_number(row) for row in exported])
            self.taken.update(numbers.values_list("number", flat=True))
            origins = [entry.origin for row in exported for entry in row.entries if entry.origin]
            for rows_of_a_kind in (Visit.objects.current(), LabResult.objects.current()):
                self.taken.update(rows_of_a_kind.filter(origin__in=origins).values_list("origin", flat=True))

    def has_a_row_of(self, person: Person, patient: Patient) -> bool:
        return any(
            held.is_same(earlier, row, entry) or self.is_edited(earlier, row, entry)
            for earlier in self.held[patient.pk]
            for row in person.rows
            for entry in row.entries
        )

    def is_edited(self, earlier: held.Held, row: Row, entry: Entry) -> bool:
        return held.is_earlier_form(earlier, row, entry) and (
            hash((row.is_dated and earlier.date, held.content_of(earlier))) not in self._in_file
        )

    @cached_property
    def _undone(self) -> set[tuple[str, int]]:
        batches = Batch.objects.filter(run__facility=self._by.facility_id).exclude(run__undo_began_at=None)
        labels = carried.KINDS.values()
        return {
            (label, pk)
            for own in batches.values_list("written", flat=True)
            for label in labels
            for pk in own.get(label, ())
        }

    @cached_property
    def _in_file(self) -> set[Hashable]:
        rows = (row for person in self._everyone for row in person.rows)
        return {hash((row.is_dated and row.day, content(entry))) for row in rows for entry in row.entries}
