"""A file's records -> who each is about, and the visits and results in it. Nothing here looks at the database."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Quantity, Value
from patients.clinical.parsing import Refused
from patients.imports import carried
from patients.imports import export_format as own
from patients.imports.entries import Entry, Readings, entries_of, take_parts
from patients.imports.identity import Who
from patients.imports.laboratory_lists import with_listed_test
from patients.imports.outcome import Finding
from patients.imports.source import Source
from patients.models import LabResult, LabTest, Patient, Sex, Site
from patients.models import Source as Route
from patients.services.registration import estimated_birth_date
from patients.services.results import ResultEntry, measure_of
from patients.services.visits import VisitEntry
from patients.tables.dates import age_on
from patients.tables.headers import TEST_VALUE
from patients.tables.records import Record, records
from patients.tables.table import TOTALS_ROW
from patients.tables.values import ROW

NOBODY = Patient()  # until a row's patient is known
_LONGEST_NOTE = 2000
_LONGEST_SITE = vars(Site._meta.get_field("name"))["max_length"]
_AGE_SLACK = 3


@dataclass(slots=True)
class Row:
    line: int
    cells: Sequence[str]
    text: dict[str, Any]  # the patient's details as given, by the name of their field
    who: Who
    stated_birth: Hashable  # the date, or the age and its day: what stays the same when the file is read again
    day: date | None = None
    is_dated: bool = True
    is_timed: bool = False
    site: str = ""
    entries: list[Entry] = field(default_factory=list)
    problem: str = ""
    # In an export only:
    key: str = ""
    order: str = ""
    decision: carried.Decision | None = None

    @property
    def name(self) -> str:
        return str(self.text.get("name") or self.text.get("folder_number") or self.text.get("clinic_number") or "")


def as_read(row: Row, entry: Entry) -> Finding:
    """In words, so that a person can see a wrong unit or order of dates."""
    patient, day = entry.patient, row.day or date.max
    if isinstance(entry, VisitEntry):
        values = [f"{MEASURES[key].name}: {MEASURES[key].show(value)}" for key, value in entry.observations.items()]
    else:
        values = [str(LabTest(entry.test).label), *(MEASURES[measure_of(p)].show(v) for p, v in entry.values.items())]
    who = f"{patient.name} ({Sex(patient.sex).label}, {patient.age_on(day)})"
    return Finding(row.line, who, " · ".join([date_format(day, "j M Y"), *values]))


def read_rows(source: Source, facility: Facility) -> Iterator[Row]:
    is_export, undated, names = source.is_export, source.date_for_undated, source.table.names
    unit = next((column.unit for column in source.layout.holding(TEST_VALUE)), None)
    # An export's clinic may be a day ahead of this one. The services still refuse a moment in the future.
    for record in records(source.table, source.layout, today=source.today + timedelta(days=is_export)):
        if _is_about_nobody(record):
            continue
        exported = dict(zip(names, record.cells, strict=True)) if is_export else {}
        exported = exported if exported.get(own.KEY, "").strip() else {}  # or else someone has added this row
        row = _person(record, record.visit_date or undated or source.today, exported)
        problems = list(record.problems.values())
        try:
            readings = [_measured(record.observations), *record.further_readings]
            if TEST_VALUE in record.text:
                readings = with_listed_test(readings, record.text, unit)
            row.day, row.is_dated = record.visit_date or undated, bool(record.visit_date or source.choices.date)
            shared = _circumstances(row, record, facility, exported)
            if exported:
                _add_exported(row, exported, readings, shared)
            else:
                row.entries += entries_of(readings, shared, as_results=source.holds_results)
            _check(row, record, source.today)
        except Refused as refusal:
            problems.append(str(refusal))
        row.problem = " ".join(dict.fromkeys(problems))
        yield row


def _is_about_nobody(record: Record) -> bool:
    """A row of totals, or a line that was numbered or dated in advance and never used."""
    if record.problems:
        return record.problems.get(ROW) == _(TOTALS_ROW)
    return not (record.observations or record.text.keys() - {"site", "meter"})


def _person(record: Record, day: date, exported: Mapping[str, str]) -> Row:
    text: dict[str, Any] = {**record.text, "consent_to_call": record.consent_to_call, "died_on": record.died_on}
    born, age = record.birth_date, record.observations.get("age")
    estimated, stated = born is None, (born or record.birth_year or "",)
    if exported:
        text |= {name: exported[header] for name, header in own.IDENTITY.items() if header in exported}
        estimated = exported.get(own.ESTIMATED, "").casefold() == "yes"
    else:
        text["folder_number"] = _whole_number(text.get("folder_number") or text.get("clinic_number", ""))
        phone = _whole_number(text.get("phone", ""))
        text["phone"] = phone if any(digit.isdecimal() and int(digit) for digit in phone) else ""  # “no phone”, “0”
    if not born and record.birth_year:
        born = min(date(record.birth_year, 7, 1), day)
    elif not born and isinstance(age, Quantity):
        born, stated = estimated_birth_date(int(age.value), day), (f"{int(age.value)} on {record.visit_date}",)
    name, phone, village, folder = (text.get(key, "") for key in ("name", "phone", "village", "folder_number"))
    who = Who.of(name, str(record.observations.get("sex", "")), born, estimated, phone, village, folder)
    return Row(record.line, record.cells, text, who, stated[0], key=exported.get(own.KEY, "").strip())


def _whole_number(cell: str) -> str:
    """Some programs write 8035550100 as 8035550100.0."""
    return cell[:-2] if cell.endswith((".0", ",0")) and cell[:-2].isdecimal() else cell


def _measured(observations: Mapping[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in observations.items() if key not in ("age", "sex")}


def _circumstances(row: Row, record: Record, facility: Facility, exported: Mapping[str, str]) -> dict[str, Any]:
    """The fields that all of a row's entries share."""
    taken_at, clock, text = None, record.visit_time, record.text
    if row.day and clock:
        taken_at = datetime.combine(row.day, clock, clock.tzinfo or facility.zone)
        row.day, row.is_timed = facility.date_of(taken_at), True
    elif row.day:
        taken_at = min(datetime.combine(row.day, time(12), facility.zone), timezone.now())
    row.site = exported.get(own.SITE, text.get("site", ""))
    meter, note = exported.get(own.METER, text.get("meter", "")), exported.get(own.NOTE, text.get("note", ""))
    return {"patient": NOBODY, "taken_at": taken_at, "meter": meter, "note": note, "source": Route.IMPORT}


def _add_exported(row: Row, cells: Mapping[str, str], readings: Readings, shared: dict[str, Any]) -> None:
    kind, details = cells[own.ENTRY].strip().casefold(), own.unpack(cells.get(own.DETAILS, ""))
    if kind in carried.KINDS:
        row.decision = carried.Decision(kind, details, shared["note"])
        return
    if details and shared["taken_at"]:
        shared |= {"origin": UUID(details["origin"]), "criteria": details["criteria"]}
        shared["source"] = Route(details.get("source", Route.IMPORT))
        shared["taken_at"] = shared["taken_at"].replace(microsecond=details["microsecond"])
    if kind != own.RESULT:
        row.entries += entries_of(readings, shared, as_results=False)
        return
    row.order = details.get("order", "")
    fields: dict[str, Any] = {"test": cells.get(own.TEST), "sample": cells.get(own.SAMPLE)}
    if fields["test"] not in LabTest.values or fields["sample"] not in LabResult.Sample.values:
        raise Refused(_("The test or the state of its sample is not one that DiaScreen writes."))
    result = ResultEntry(
        device=str(readings[0].get("glucose_device", "laboratory")),
        pregnant=bool(readings[0].get("pregnant")),
        caveats=re.findall(r"[^\s,;]+", cells.get(own.CAVEATS, "")),
        values=take_parts(readings),
        **(shared | fields),
    )
    row.entries.append(result)


def _check(row: Row, record: Record, today: date) -> None:
    if row.entries and not row.day and "visit_date" not in record.problems:
        raise Refused(
            _("The visit has no date. If it is that of the row above, say that the date is written once for each day.")
        )
    if len(row.site) > _LONGEST_SITE or (len(record.text.get("note", "")) > _LONGEST_NOTE and not row.key):
        raise Refused(
            _("A site's name has at most %(site)d characters, and a note %(note)d.")
            % {"site": _LONGEST_SITE, "note": _LONGEST_NOTE}
        )
    born, age = record.birth_date, record.observations.get("age")
    # The age may be that of the day of the visit, or of the day when the file was made.
    if born and isinstance(age, Quantity):
        youngest, oldest = age_on(born, record.visit_date or born) - _AGE_SLACK, age_on(born, today) + _AGE_SLACK
        if not youngest <= age.value <= oldest:
            raise Refused(_("Age %(age)d does not fit a birth in %(year)d.") % {"age": age.value, "year": born.year})
