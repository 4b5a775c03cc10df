from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from patients.clinical import checks, danger
from patients.clinical.measure import Quantity
from patients.models import LabOrder, LabResult, LabTest
from patients.record import can_answer_order
from patients.services import measuring
from patients.services.changes import changing, retire
from patients.services.orders import check_caveats

# The values that each test gives. The last is the one that it cannot do without.
PARTS: dict[str, tuple[str, ...]] = {
    LabTest.FASTING: ("fasting",),
    LabTest.HBA1C: ("hba1c",),
    LabTest.OGTT: ("fasting", "ogtt_1h", "ogtt_2h"),
}


@dataclass(kw_only=True)
class ResultEntry(measuring.Entry):
    test: str
    values: Mapping[str, Quantity]  # by part
    order: LabOrder | None = None
    sample: str = LabResult.Sample.VALID
    device: str = LabResult.Device.LABORATORY
    pregnant: bool = False
    caveats: Sequence[str] = field(default_factory=list)  # added to the order's


def measure_of(part: str) -> str:
    return "hba1c" if part == "hba1c" else "glucose"


def result_alerts(values: Mapping[str, Quantity], limits: danger.Limits) -> list[danger.Alert]:
    return [alert for part, value in values.items() for alert in danger.alerts({measure_of(part): value}, limits)]


def check_result(entry: ResultEntry, facility: Facility) -> None:
    check_caveats(entry.caveats)
    impossible, unlikely = {}, {}
    for part, value in entry.values.items():
        alone = {measure_of(part): value}
        if part not in PARTS[entry.test]:
            impossible[part] = _("This value is no part of that test.")
        elif problems := checks.impossible(alone):
            impossible[part] = problems[measure_of(part)]
        elif doubts := checks.unlikely(alone):
            unlikely[part] = doubts[measure_of(part)]
    needed = PARTS[entry.test][-1]
    if entry.sample == LabResult.Sample.VALID and needed not in entry.values:
        impossible[needed] = _("Enter this value, or say what was wrong with the sample.")
    if entry.sample == LabResult.Sample.SPOILED and entry.values:
        impossible["sample"] = _("A spoiled sample has no result. Clear the value, or mark the sample as good.")
    if entry.sample == LabResult.Sample.NOT_FASTING and entry.test == LabTest.HBA1C:
        impossible["sample"] = _("HbA1c needs no fasting.")
    if entry.pregnant and entry.patient.sex == "male":
        impossible["pregnant"] = _("This is not possible for a man.")
    if entry.order and (entry.order.patient_id, entry.order.test) != (entry.patient.pk, entry.test):
        raise ValidationError({"order": _("That order is for another patient or test.")})
    measuring.check_entry(entry, facility, impossible, unlikely)


def record_results(*, by: User, entries: Sequence[ResultEntry]) -> list[LabResult]:
    with changing(by, Permission.RECORD_CARE, [entry.patient for entry in entries]):
        limits = measuring.alert_limits(by.facility)
        results = [_build(by, entry, limits) for entry in entries]
        measuring.save(by, "result.recorded", results)
    return results


def correct_result(*, by: User, result: LabResult, entry: ResultEntry, reason: str) -> LabResult:
    entry.patient, entry.order = result.patient, result.order
    with changing(by, Permission.RECORD_CARE, [result.patient]):
        corrected = _build(by, entry, measuring.alert_limits(result.facility), replaces=result)
        retire(by, "result.superseded", [result], reason)
        measuring.save(by, "result.corrected", [corrected])
    return corrected


def _build(by: User, entry: ResultEntry, limits: danger.Limits, replaces: LabResult | None = None) -> LabResult:
    check_result(entry, by.facility)
    caveats = {*entry.caveats, *(entry.order.caveats if entry.order else ())}
    result = LabResult(
        order=entry.order,
        test=entry.test,
        sample=entry.sample,
        device=entry.device,
        pregnant=entry.pregnant,
        caveats=sorted(caveats) if entry.test == LabTest.HBA1C else [],
    )
    measuring.fill(result, entry, by, result_alerts(entry.values, limits), replaces)
    if entry.order and not replaces and not can_answer_order(entry.order, result.taken_at):
        result.order = None
    result.values = [
        measuring.reading(
            measure_of(part),
            entry.values[part],
            result=result,
            timing="" if part == "hba1c" else part,
            device=entry.device,
        )
        for part in PARTS[entry.test]
        if part in entry.values
    ]
    return result
