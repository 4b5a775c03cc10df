"""Orders, diagnoses and other decisions, which an export carries so that settled patients are not flagged afresh.

They are restored as they were, not decided again: the services that make them would date them today. Some belong to
an app that this one may not import, so all are handled through their fields alone.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db.models import Field, QuerySet
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.models import ClinicalRow, LabOrder, Patient

# In an order in which each can point at those before it.
KINDS = {
    "order": "patients.LabOrder",
    "diagnosis": "patients.Diagnosis",
    "care step": "patients.CareStep",
    "alert action": "patients.AlertAction",
    "doctor request": "patients.DoctorRequest",
    "review": "predictions.Review",
    "random check": "predictions.RandomCheck",
    "call": "predictions.Call",
}
_NOT_CARRIED = ("id", "uuid", "note")  # the note has a column of its own


def may_carry(user: User) -> bool:
    """Only a doctor closes a flag. Whoever runs commands holds the whole store anyway."""
    return user.can(Permission.DECIDE_CARE) or user.is_command_line


def model_of(kind: str) -> type[ClinicalRow]:
    model: type[ClinicalRow] = apps.get_model(KINDS[kind])
    return model


def standing(kind: str) -> QuerySet[Any]:
    """A declined or cancelled order is retired, but is part of the story."""
    rows: QuerySet[Any] = model_of(kind)._default_manager.select_related("entered_by", *_links(kind)).order_by("pk")
    current = rows.filter(retired_at=None)
    return current | rows.exclude(closure="") if model_of(kind) is LabOrder else current


def details_of(kind: str, row: ClinicalRow) -> dict[str, Any]:
    values = {field.name: getattr(row, field.name) for field in _plain_fields(kind)}
    links = {name: linked.uuid.hex for name in _links(kind) if (linked := getattr(row, name))}
    return {"id": row.uuid.hex, **{name: value for name, value in values.items() if value not in (None, "")}, **links}


def summary(row: ClinicalRow) -> str:
    """For people to read."""
    shown = ("kind", "test", "outcome", "closure", "override", "rescreen_on")
    return ", ".join(f"{name.replace('_', ' ')}: {value}" for name in shown if (value := getattr(row, name, None)))


@dataclass(frozen=True)
class Decision:
    kind: str
    details: dict[str, Any]
    note: str

    @property
    def place(self) -> tuple[int, str]:
        """The order of restoring them, which for diagnoses says which holds."""
        return list(KINDS).index(self.kind), str(self.details.get("entered_at"))

    def build(self, patient: Patient, earlier: dict[str, ClinicalRow]) -> ClinicalRow:
        """`earlier` holds this patient's other decisions, by their id in the file."""
        row = model_of(self.kind)(patient=patient, note=self.note)
        for field in _plain_fields(self.kind):
            if (value := self.details.get(field.name)) is not None:
                is_text = field.get_internal_type() == "BinaryField"  # encrypted
                setattr(row, field.name, str(value) if is_text else field.to_python(value))
            if field.choices:
                field.validate(getattr(row, field.name), row)
        for name, is_needed in _links(self.kind).items():
            if linked := earlier.get(self.details.get(name, "")):
                setattr(row, name, linked)
            elif is_needed:
                raise ValidationError(_("The diagnosis that this belongs to is not in the file."))
        if not self.details:
            raise ValidationError(_("A decision can be imported only as it was exported."))
        return row


def load(patients: Collection[Patient]) -> Iterator[tuple[str, ClinicalRow]]:
    for kind in KINDS if patients else ():
        yield from ((kind, row) for row in model_of(kind)._default_manager.filter(patient__in=patients))


def mark(kind: str, row: ClinicalRow) -> tuple[object, ...]:
    """The same for a decision and its copy."""
    return (kind, row.entered_at, *(str(getattr(row, name, "")) for name in ("kind", "test", "outcome")))


def _plain_fields(kind: str) -> list[Field[Any, Any]]:
    return [f for f in model_of(kind)._meta.fields if not f.is_relation and f.name not in _NOT_CARRIED]


def _links(kind: str) -> dict[str, bool]:
    """The fields that point at other decisions, and whether each must."""
    return {
        field.name: not field.null
        for field in model_of(kind)._meta.fields
        if isinstance(field.related_model, type) and issubclass(field.related_model, ClinicalRow)
    }
