from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.api import limits
from clinic.audit import services as audit
from predictions.interop.cds import clients
from predictions.interop.cds.cards import cards_for
from predictions.interop.cds.prefetch import TEMPLATES, read_prefetch
from predictions.interop.models import CdsClient
from predictions.interop.serving.views import PlainRenderer, SpeaksFhir

SERVICE = "diabetes-risk"
MOST_BYTES = 4_000_000
_LONGEST_TOKEN = 8000


class SignedByClient(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[CdsClient, None]:
        scheme, _space, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer" or len(token) > _LONGEST_TOKEN:
            raise AuthenticationFailed(_("Send a signed JWT in the header `Authorization: Bearer JWT`."))
        return clients.client_for(token.strip(), request.build_absolute_uri(request.path)), None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ForClients(SpeaksFhir):
    """CDS Hooks sets no form for a refusal, so it is FHIR's."""

    authentication_classes = (SignedByClient,)
    renderer_classes = (PlainRenderer,)
    throttle_classes = (limits.RateLimit,)
    cost = 1.0  # of the rate limit


class Discovery(ForClients):
    def get(self, request: Request) -> Response:
        service = {
            "hook": "patient-view",
            "id": SERVICE,
            "title": _("Diabetes screening"),
            "description": _("The risk of undiagnosed diabetes, its reasons and the next step, and danger readings."),
            "usageRequirements": _("Send every prefetch key. This service never calls a FHIR server."),
            "prefetch": TEMPLATES,
        }
        return Response({"services": [service]})


class DiabetesRisk(ForClients):
    def post(self, request: Request) -> Response:
        client: object = request.user
        assert isinstance(client, CdsClient)
        limits.check_size(request, MOST_BYTES)
        cards = cards_for(read_prefetch(request.data, client.facility), client.facility)
        audit.note(None, "cds.answered", client=str(client.uuid), cards=len(cards))
        return Response({"cards": cards})
