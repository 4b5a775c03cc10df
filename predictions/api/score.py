"""Scores for values that belong to no record. Nothing is stored."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, PolymorphicProxySerializer, extend_schema
from rest_framework.exceptions import ErrorDetail, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.accounts.permissions import Permission
from clinic.api.base import ApiView
from clinic.api.errors import problems
from clinic.api.models import Token
from clinic.api.schema import REFUSALS, Alert, Problem
from patients.api.values import read_values, unsaved_alerts, values_schema, without_blanks
from patients.clinical import checks, danger
from patients.clinical.catalogue import MEASURES
from patients.clinical.criteria import Criteria
from patients.clinical.flags import flags
from patients.clinical.measure import Observations
from patients.services.measuring import alert_limits
from predictions.api.risk import Risk, risk_json
from predictions.care.plan.unsaved import build_unsaved_entry, build_unsaved_plan, get_plan_key
from predictions.care.presenters.clinician import Advice, get_next_step
from predictions.models import ModelVersion
from predictions.risk_view import RiskView
from predictions.scoring.assess import assess_many
from predictions.services import versions

MOST_ROWS = 1000
_ROW = values_schema(MEASURES, sent=True)
_ROW["properties"]["confirmed"] = {"type": "boolean", "description": "A person has checked the unlikely values."}
_EXAMPLE = {"age": 52, "sex": "female", "height": "160 cm", "weight": "84 kg", "glucose": "6.4 mmol/L"}


class Score(Risk):
    alerts = Alert(many=True)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"errors": Problem(many=True, help_text="Why this row of many was refused.")}


@dataclass(slots=True)
class _Row:
    observations: Observations  # those that could be read
    errors: dict[str, Any]


class Scoring(ApiView):
    needs = Permission.SIGNED_IN
    most_bytes = 1_000_000
    cost = 0.1
    # With the token, since a query of its own would take a tenth of the request.
    also_reads = "SELECT uuid FROM predictions_modelversion WHERE is_active"

    @extend_schema(
        request={"application/json": {"anyOf": [_ROW, {"type": "array", "items": {}, "maxItems": MOST_ROWS}]}},
        responses={
            200: OpenApiResponse(
                PolymorphicProxySerializer("Scores", [Score, Score(many=True)], None, many=False), "Done."
            ),
            **REFUSALS,
        },
        examples=[
            OpenApiExample("One person", _EXAMPLE, request_only=True),
            OpenApiExample("Several", [_EXAMPLE, {"age": 34, "bmi": 22.5}], request_only=True),
        ],
    )
    def post(self, request: Request) -> Response:
        """Score one person or many, and store nothing.

        Send an object of measures, or a list of up to 1,000 such objects. In a list, a row that is refused gets
        `errors` and no risk, and does not stop the rest.
        """
        sent: Any = request.data if request.stream else None
        if isinstance(sent, list):
            if len(sent) > MOST_ROWS:
                raise ValidationError(_("Send at most %(most)s rows.") % {"most": f"{MOST_ROWS:,}"}, "too_large")
            return Response(self._score([_read(row) for row in sent]))
        [answer] = self._score([_read(sent)])
        if answer["errors"]:
            return Response({"errors": answer["errors"], "alerts": answer["alerts"]}, 400)
        return Response(answer)

    def _score(self, rows: list[_Row]) -> list[dict[str, Any]]:
        assert isinstance(self.request.auth, Token)
        version = _version(str(self.request.auth.also_read))
        model, facility = versions.load(version), self.user.facility
        criteria, limits = Criteria(facility.criteria), alert_limits(facility)
        # No patient is behind these values, so an admin who checks a model may see the risk too.
        with_risk = self.user.can(Permission.VIEW_RISK) or self.user.can(Permission.MANAGE_MODELS)
        assessments = iter(assess_many(model, [row.observations for row in rows if not row.errors], criteria))
        answers, today = [], facility.today()
        next_steps: dict[Hashable, Advice | None] = {}
        for row in rows:
            alerts = (unsaved_alerts if row.errors else danger.alerts)(row.observations, limits)
            if row.errors:
                view, advice = RiskView(row.observations, flags(checks.with_derived(row.observations), criteria)), None
            else:
                found = next(assessments)
                key = get_plan_key(row.observations, alerts, found)
                if key is None or key not in next_steps:
                    entry = build_unsaved_entry(row.observations, alerts, today)
                    next_steps[key] = get_next_step(build_unsaved_plan(entry, found))
                view, advice = RiskView.of_assessment(found, row.observations, version), next_steps[key]
            answer = risk_json(view, advice, with_risk=with_risk)
            answer["alerts"] = [
                {"code": alert.code, "finding": alert.finding, "action": alert.action, "danger": alert.danger}
                for alert in alerts
            ]
            answer["errors"] = list(problems(row.errors))
            answers.append(answer)
        return answers


@lru_cache(maxsize=8)
def _version(uuid: str) -> ModelVersion:
    """A version never changes."""
    return ModelVersion.objects.only("uuid").get(uuid=uuid)


def _read(sent: Any) -> _Row:
    if not isinstance(sent, dict):
        return _Row({}, {"": _("Send an object, with a key for each measure.")})
    is_confirmed = sent.pop("confirmed", False)
    values, errors = read_values(sent, MEASURES)
    observations = without_blanks(values)
    if not isinstance(is_confirmed, bool):
        errors["confirmed"] = _("Send true or false.")
    errors = errors or checks.impossible(observations)
    if not (errors or is_confirmed):
        errors = {key: ErrorDetail(doubt, "confirm") for key, doubt in checks.unlikely(observations).items()}
    return _Row(observations, errors)
