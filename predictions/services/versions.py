"""Store, load and activate model versions."""

import hashlib
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import connection, transaction

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from predictions.models import Activation, ModelVersion
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.model import Model
from predictions.scoring.starters import STARTERS, load_starter
from predictions.scoring.stored import InvalidModel

ADDITIVE = "additive"

# How each kind of payload becomes a Model. An app that stores another kind adds it in its `ready`.
LOADERS: dict[str, Callable[[ModelVersion], Model]] = {
    ADDITIVE: lambda version: AdditiveModel.from_json(json.loads(bytes(version.payload)))
}


def active_version() -> ModelVersion:
    return ModelVersion.objects.get(is_active=True)


def active_model() -> Model:
    return load(active_version())


def load(version: ModelVersion) -> Model:
    return _load(version.uuid)


@lru_cache(maxsize=8)
def _load(uuid: UUID) -> Model:
    version = ModelVersion.objects.defer(None).get(uuid=uuid)
    if hashlib.sha256(version.payload).hexdigest() != version.sha256:
        raise InvalidModel(f"The stored model of {version} is damaged.")
    return LOADERS[version.kind](version)


@transaction.atomic
def add_version(
    *, by: User | None, model: Model, name: str, origin: str, kind: str = ADDITIVE, payload: bytes = b"", **fields: Any
) -> ModelVersion:
    """A candidate. An additive model is its own payload. `fields` may give `parent` and `provenance`."""
    if by:
        access.require(by, Permission.MANAGE_MODELS)
    if isinstance(model, AdditiveModel):
        payload = _additive_payload(model)
    version = ModelVersion.objects.create(
        name=name[:120],
        origin=origin,
        kind=kind,
        payload=payload,
        sha256=hashlib.sha256(payload).hexdigest(),
        card=model.card,
        medium_from=model.cutoffs.medium,
        high_from=model.cutoffs.high,
        created_by=by,
        **fields,
    )
    audit.record(by, "model.added", [version])
    return version


def lock() -> None:
    """Changes of the active version queue on the oldest version's row."""
    ModelVersion.objects.select_for_update(no_key=True).order_by("pk").first()


@transaction.atomic
def activate(*, by: User | None, version: ModelVersion, reason: str) -> Activation:
    """Workers follow with their next job. Whether the version is fit to be used is the caller's to check."""
    if by:
        access.require(by, Permission.MANAGE_MODELS)
    lock()
    former = list(ModelVersion.objects.filter(is_active=True).values_list("pk", flat=True))
    ModelVersion.objects.filter(pk__in=former).update(is_active=False)
    ModelVersion.objects.filter(pk=version.pk).update(is_active=True)
    version.is_active = True
    audit.record(by, "model.switched", ModelVersion.objects.filter(pk__in=[*former, version.pk]))
    activation = Activation.objects.create(version=version, by=by, reason=reason)
    audit.record(by, "model.activated", [activation], version=version.pk)
    return activation


@transaction.atomic
def install_starters() -> None:
    """A newer starter arrives as a candidate: an upgrade never changes the active model."""
    if ModelVersion._meta.db_table not in connection.introspection.table_names():
        return
    for name in STARTERS:
        model = load_starter(name)
        if not ModelVersion.objects.filter(sha256=hashlib.sha256(_additive_payload(model)).hexdigest()).exists():
            version = add_version(
                by=None,
                model=model,
                name=model.card["name"],
                origin=ModelVersion.Origin.STARTER,
                provenance={"starter": name},
            )
            if not ModelVersion.objects.filter(is_active=True).exists():
                activate(by=None, version=version, reason="First start")


def _additive_payload(model: AdditiveModel) -> bytes:
    return json.dumps(model.to_json(), sort_keys=True).encode()
