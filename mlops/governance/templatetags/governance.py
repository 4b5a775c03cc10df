from typing import Any

from django import template
from django.utils.translation import gettext as _

from mlops.governance import wording
from mlops.governance.models import DriftAlert
from mlops.governance.services import auditing
from mlops.ml.monitoring.gate import Verdict
from patients.clinical.flags import Band
from predictions.models import ModelVersion

register = template.Library()
register.filter("alert_answer", wording.of_alert)
register.filter("check_name", lambda name: wording.CHECKS[name])
register.filter("figure_name", lambda name: wording.FIGURES[name][0])
register.filter("figure_meaning", lambda name: wording.FIGURES[name][1])


@register.inclusion_tag("governance/parts/figure.html")
def figure(figures: dict[str, Any], name: str, brief: bool = False) -> dict[str, Any]:
    found = figures[name]
    if "needs" in found:
        return {"needs": wording.needs(found), "brief": brief}
    return {side: value is not None and wording.number(name, value) for side, value in found.items()}


@register.inclusion_tag("governance/parts/verdict.html")
def verdict(code: str, needs_override: bool = True) -> dict[str, Any]:
    if code == Verdict.TOO_LITTLE and not needs_override:
        return {"tone": "success", "word": _("Allowed")}
    tone, word = wording.VERDICTS[Verdict(code)]
    return {"tone": tone, "word": word}


@register.inclusion_tag("governance/parts/bands.html")
def band_changes(counts: list[list[int]]) -> dict[str, Any]:
    """`counts` is by the active model's band, then by the candidate's."""
    total, high = sum(map(sum, counts)), Band.HIGH.rank
    return {
        "rows": list(zip(Band, counts, strict=True)),
        "total": total,
        "moved": total - sum(counts[band.rank][band.rank] for band in Band),
        "raised": sum(row[high] for row in counts[:high]),
        "lowered": sum(counts[high][:high]),
    }


@register.simple_tag
def open_alerts() -> list[DriftAlert]:
    return list(DriftAlert.objects.filter(acknowledged_at=None).select_related("facility"))


@register.simple_tag
def model_answer() -> wording.Answer:
    return wording.of_audit(auditing.latest())


@register.simple_tag
def waiting_candidate() -> ModelVersion | None:
    """The newest version, if it has never served and nothing has been activated since it was made."""
    newest = ModelVersion.objects.latest("pk")
    is_decided = ModelVersion.objects.filter(activations__at__gte=newest.created_at).exists()
    return None if is_decided or newest.origin == ModelVersion.Origin.STARTER else newest
