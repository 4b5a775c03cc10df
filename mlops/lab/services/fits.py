"""Fits stored with joblib: signed, loaded only if this installation made them, and refitted after an upgrade."""

import hashlib
import hmac
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from cryptography.exceptions import InvalidTag
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.audit import services as audit
from clinic.crypto import keys
from mlops.lab.models import Blob, Refit, Run
from mlops.ml.child import Refused, run_in_child
from mlops.ml.stored import StoredFit, library_versions
from predictions.models import ModelVersion
from predictions.scoring.model import Card, Columns, Cutoffs, Model, Scores
from predictions.scoring.stored import InvalidModel

JOBLIB = "joblib"
_SIGNATURE_BYTES = 32
_PLACE = "joblib model"


@dataclass
class JoblibModel(Model):
    """Unpickles on the first score, so that a page can describe a version without loading scikit-learn."""

    stored: StoredFit
    cutoffs: Cutoffs
    card: Card

    def __post_init__(self) -> None:
        self.inputs = tuple(feature["measure"] for feature in self.stored.facts["features"])

    def score_columns(self, columns: Columns) -> Scores:
        return self._loaded.score_columns(columns)

    @cached_property
    def _loaded(self) -> Model:
        from mlops.ml.pickling import load_model

        return load_model(up_to_date(self.stored), self.cutoffs, self.card)


def signed(stored: StoredFit, run: Run) -> bytes:
    content = replace(stored, facts={**stored.facts, "run": str(run.uuid)}).to_bytes()
    return _signature(content) + content


def verified(signed_fit: bytes) -> StoredFit:
    signature, content = signed_fit[:_SIGNATURE_BYTES], signed_fit[_SIGNATURE_BYTES:]
    if not hmac.compare_digest(signature, _signature(content)):
        raise _foreign()
    return StoredFit.from_bytes(content)


def as_payload(signed_fit: bytes) -> bytes:
    """Encrypted, since nearest neighbours and support vectors are rows of the table."""
    return keys.encrypt(signed_fit, _PLACE)


def load_version(version: ModelVersion) -> JoblibModel:
    try:
        stored = verified(keys.decrypt(bytes(version.payload), _PLACE))
    except InvalidTag, ValueError:
        raise _foreign() from None
    return JoblibModel(stored, Cutoffs(version.medium_from, version.high_from), version.card)


def up_to_date(stored: StoredFit, progress: Callable[[float, str], None] = lambda share, step: None) -> StoredFit:
    """The fit as the installed libraries make it. After an upgrade, the first caller waits for one refit."""
    if stored.is_loadable:
        return stored
    run = Run.objects.get(uuid=stored.facts["run"])
    libraries = hashlib.sha256(json.dumps(library_versions(), sort_keys=True).encode()).hexdigest()
    refit = run.refits.filter(libraries=libraries).first() or _refit(run, stored, libraries, progress)
    if not refit.fit:
        raise InvalidModel(refit.problem)
    return verified(refit.fit.read())


def _refit(run: Run, stored: StoredFit, libraries: str, progress: Callable[[float, str], None]) -> Refit:
    try:
        fresh, problem = (
            run_in_child("refit", run.data_set.source(), replace(stored, pickled=b""), progress=progress),
            "",
        )
    except Refused as refusal:
        fresh, problem = None, str(refusal)
    with transaction.atomic():
        refit, is_first = Refit.objects.get_or_create(run=run, libraries=libraries, defaults={"problem": problem})
        if is_first:
            refit.fit = Blob.holding(signed(fresh, run)) if fresh else None
            refit.save(update_fields=["fit"])
            audit.note(None, "model.refitted", run=str(run.uuid), agrees=bool(fresh))
    return refit


def _signature(content: bytes) -> bytes:
    return keys.sign(keys.Purpose.SIGNING, b"joblib model\n" + content)


def _foreign() -> InvalidModel:
    return InvalidModel(_("This model was not made by this installation, or has been changed, so it is not loaded."))
