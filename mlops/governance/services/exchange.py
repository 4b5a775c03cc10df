"""An additive version as a file, so that clinics can share a model without sharing patients."""

import hashlib
import json
import re
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as events
from mlops.governance.services import requests, serving
from predictions.models import ModelVersion
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.inputs import INPUTS
from predictions.scoring.model import Card
from predictions.scoring.stored import InvalidModel
from predictions.services import versions

LARGEST_FILE = 2_000_000  # bytes; a starter takes about 25,000
_UNSTORABLE = re.compile(r"\\u0000|[\ud800-\udfff]")  # in JSON text; Postgres takes neither


def export_version(*, by: User, version: ModelVersion) -> bytes:
    access.require(by, Permission.MANAGE_MODELS)
    model = versions.load(version)
    if not isinstance(model, AdditiveModel):
        raise InvalidModel(_("Only an additive model can be exported: other kinds may hold patients' rows."))
    events.note(by, "model.exported", version=version.pk)
    return json.dumps(model.to_json(), indent=1).encode()


@transaction.atomic
def import_version(*, by: User, content: bytes) -> ModelVersion:
    access.require(by, Permission.MANAGE_MODELS)
    try:
        model = read_model(content)
    except InvalidModel as problem:
        raise ValidationError({"file": str(problem)}) from None
    alike = ModelVersion.objects.filter(
        kind=versions.ADDITIVE, high_from=model.cutoffs.high, medium_from=model.cutoffs.medium
    )
    for version in alike:
        if json.loads(bytes(version.payload))["submodels"] == model.to_json()["submodels"]:
            raise ValidationError({"file": _("This model is already here, as %(version)s.") % {"version": version}})
    provenance: dict[str, Any] = {"file_sha256": hashlib.sha256(content).hexdigest()}
    if isinstance(training := model.card.get("training"), str) and (
        own := ModelVersion.objects.filter(card__training=training)
    ):
        provenance["last_patient"] = serving.last_patient(*own)
    name = " ".join(model.card.get("name", "").split()) or _("Imported model")
    limits = [_("It was imported. What this card says is the sender's word."), *model.card.get("limits", [])]
    model = model.with_card(model.card | {"limits": list(dict.fromkeys(limits))})
    version = versions.add_version(
        by=by, model=model, name=name, origin=ModelVersion.Origin.IMPORTED, provenance=provenance
    )
    requests.ask(requests.GATE, by=by, version=version.pk)
    return version


def read_model(content: bytes) -> AdditiveModel:
    if len(content) > LARGEST_FILE:
        raise InvalidModel(_("The file is over 2 MB, which is too large for a model."))
    try:
        data = json.loads(content, object_pairs_hook=_without_repeats)
    except InvalidModel:
        raise
    except json.JSONDecodeError as error:
        message = _("The file is not JSON at line %(line)d, column %(column)d. Use it as it was exported.")
        raise InvalidModel(message % {"line": error.lineno, "column": error.colno}) from None
    except ValueError, RecursionError:
        raise InvalidModel(_("The file is not JSON text in UTF-8. Use it as it was exported.")) from None
    model = AdditiveModel.from_json(data)
    if _UNSTORABLE.search(json.dumps(data, ensure_ascii=False)):
        raise InvalidModel(_("The file holds a character that is not text."))
    if unknown := [name for name in model.inputs if name not in INPUTS]:
        raise InvalidModel(_("This model needs %(name).60r, which a visit does not record.") % {"name": unknown[0]})
    if not model.inputs:
        raise InvalidModel(_("This model has no inputs."))
    _check_card(model.card)
    return model


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InvalidModel(_("The file gives %(key).60r twice in one place.") % {"key": key})
        found[key] = value
    return found


def _check_card(card: Card) -> None:
    """Pages show its tables of figures, so they must have the shape that pages expect."""
    metrics, subgroups = card.get("metrics", {}), card.get("subgroups", [])
    rows = [*metrics.values(), *subgroups] if isinstance(metrics, dict) and isinstance(subgroups, list) else [None]
    for row in [*rows, {key: card.get(key) for key in ("rows", "cases")}]:
        if not isinstance(row, dict) or not all(map(_fits, row.items())):
            raise InvalidModel(_("The figures on the model's card are not in the form that DiaScreen exports."))


def _fits(item: tuple[str, Any]) -> bool:
    key, value = item
    if key in ("submodel", "by", "group"):
        return isinstance(value, str)
    return value is None or (isinstance(value, int | float) and abs(value) < 1e12)
