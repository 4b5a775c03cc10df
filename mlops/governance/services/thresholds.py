from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.web.tags import percent
from mlops.governance.services import requests, serving
from mlops.ml.monitoring.retraining import Line
from predictions.models import ModelVersion
from predictions.scoring.model import Cutoffs
from predictions.scoring.stored import InvalidModel

_BY_BAND = ("people_in_high", "cases_in_high", "cases_in_high_or_medium")


@transaction.atomic
def move_thresholds(*, by: User, parent: ModelVersion, medium: float, high: float) -> ModelVersion:
    """A candidate with the same risks and other bands."""
    if medium > high:
        raise ValidationError({"medium": _("The medium band cannot start above the high band.")})
    if (medium, high) == (parent.medium_from, parent.high_from):
        raise ValidationError(_("These are the thresholds already in use."))
    shown = {"family": serving.family(parent), "medium": percent(medium), "high": percent(high)}
    outdated = dict.fromkeys(_BY_BAND)
    card = parent.card | {
        "name": _("%(family)s, medium from %(medium)s, high from %(high)s") % shown,
        "metrics": {part: figures | outdated for part, figures in parent.card.get("metrics", {}).items()},
        "subgroups": [figures | outdated for figures in parent.card.get("subgroups", [])],
    }
    try:
        version = serving.add_adjusted(
            by=by,
            parent=parent,
            line=Line(),
            cutoffs=Cutoffs(medium, high),
            card=card,
            origin=ModelVersion.Origin.THRESHOLDS,
        )
    except InvalidModel as problem:
        raise ValidationError(str(problem)) from None
    requests.ask(requests.GATE, by=by, version=version.pk)
    return version
