"""One risk as JSON, for a stored screening and for `score/` alike.

The answers are plain dictionaries, which cost a tenth of a serializer. The serializers here only describe them.
"""

from typing import Any

from rest_framework import serializers

from patients.clinical.flags import Band
from predictions.care.presenters.clinician import Advice
from predictions.risk_view import RiskView
from predictions.scoring.assess import NotScored, describe_reason

_BANDS = [band.value for band in Band]


class NextStep(serializers.Serializer[Any]):
    tone = serializers.ChoiceField([*_BANDS, "unknown"], help_text="How the pages colour it.")
    title = serializers.CharField()
    text = serializers.CharField(allow_blank=True)


class Flag(serializers.Serializer[Any]):
    code = serializers.CharField()
    text = serializers.CharField()


class Reason(serializers.Serializer[Any]):
    input = serializers.CharField()
    contribution = serializers.FloatField(help_text="In log-odds, against a typical person. Above 0 raises the risk.")
    text = serializers.CharField()


class Risk(serializers.Serializer[Any]):
    next_step = NextStep(allow_null=True)
    flags = Flag(many=True, help_text="The fixed rules that the values meet.")
    not_scored = serializers.ChoiceField([cause.value for cause in NotScored], allow_null=True)
    provisional = serializers.BooleanField(help_text="Scored without a glucose.")
    missing = serializers.ListField(child=serializers.CharField(), help_text="Measures that the model would have used.")
    model_version = serializers.UUIDField(allow_null=True)
    band = serializers.ChoiceField(
        _BANDS,
        allow_null=True,
        required=False,
        help_text="Act on this: the rules, then a doctor, outrank the model. Not for nurses.",
    )
    risk = serializers.FloatField(allow_null=True, required=False, help_text="The model's, 0 to 1. Not for nurses.")
    model_band = serializers.ChoiceField(_BANDS, allow_null=True, required=False)
    reasons = Reason(many=True, required=False, help_text="Largest first.")


def advice_json(advice: Advice | None) -> dict[str, str] | None:
    return {"tone": advice.tone, "title": str(advice.title), "text": advice.text} if advice else None


def risk_json(view: RiskView, advice: Advice | None, *, with_risk: bool) -> dict[str, Any]:
    shown = {
        "next_step": advice_json(advice),
        "flags": [{"code": flag.code, "text": flag.text} for flag in view.flags],
        "not_scored": view.not_scored,
        "provisional": view.is_provisional,
        "missing": view.missing_keys,
        "model_version": str(view.version.uuid) if view.version else None,
    }
    if not with_risk:
        return shown
    reasons = [
        {"input": key, "contribution": size, "text": describe_reason(key, size, view.observations)}
        for key, size in view.reasons
    ]
    return {"band": view.band, "risk": view.risk, "model_band": view.model_band, "reasons": reasons} | shown
