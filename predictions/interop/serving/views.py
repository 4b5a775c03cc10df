from collections.abc import Sequence
from http import HTTPStatus
from typing import IO, Any
from urllib.parse import parse_qsl

from django.core.exceptions import PermissionDenied
from django.urls import reverse
from django.utils.translation import gettext as _
from rest_framework.parsers import BaseParser, FormParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from clinic.accounts import access
from clinic.accounts.permissions import Permission
from clinic.api import errors
from clinic.api.base import ApiView
from clinic.api.parsers import ExactJSONParser
from predictions.interop.loading.entries import Entry, entries_of
from predictions.interop.loading.load import Load
from predictions.interop.outcomes import Issue, Json, Problem, outcome, refusal
from predictions.interop.serving import answers
from predictions.interop.serving.capability import CREATED, capability
from predictions.interop.serving.resources import without_blanks

MEDIA_TYPE = "application/fhir+json"
_ISSUE_TYPES = {400: "structure", 401: "login", 403: "forbidden", 404: "not-found", 413: "too-long", 429: "throttled"}


class PlainParser(BaseParser):
    """No JSONParser, which DRF holds to the 2.5 MB that Django allows a form. Each view has its own limit."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return ExactJSONParser().parse(stream)


class FhirParser(PlainParser):
    media_type = MEDIA_TYPE


class PlainRenderer(JSONRenderer):
    ensure_ascii = True  # a refusal may quote half of a surrogate pair, which has no UTF-8


class FhirRenderer(PlainRenderer):
    media_type = MEDIA_TYPE


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Problem):
        return Response(outcome(error.issues), error.status)
    if response := errors.respond(error, context):
        code = _ISSUE_TYPES.get(response.status_code, "not-supported")
        response.data = outcome(Issue("error", code, each["message"]) for each in response.data["errors"])
    return response


class SpeaksFhir(APIView):
    schema = None
    parser_classes = (FhirParser, PlainParser)
    renderer_classes: Sequence[type[JSONRenderer]] = (FhirRenderer, PlainRenderer)

    def get_exception_handler(self) -> Any:
        return respond

    @property
    def base(self) -> str:
        return self.request.build_absolute_uri(reverse("interop:fhir"))


class Metadata(SpeaksFhir):
    """Open to all, as FHIR asks: it says nothing of any patient."""

    authentication_classes = ()
    throttle_classes = ()

    def get(self, request: Request) -> Response:
        return Response(capability(self.base))


class Bundles(SpeaksFhir, ApiView):
    needs = Permission.VIEW_PATIENTS
    needs_to_write = Permission.RECORD_CARE
    most_bytes = 16_000_000
    cost = 10

    def post(self, request: Request) -> Response:
        bundle: Any = request.data
        entries = entries_of(bundle)
        load = Load(self.user, entries)
        if bundle["type"] == "transaction":
            with load.saving_all():
                self._read(entries)
        else:
            load.save_each()
            self._read(entries)
        shown = [_response(entry) for entry in entries]
        return Response(without_blanks(resourceType="Bundle", type=f"{bundle['type']}-response", entry=shown))

    def _read(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.method == "GET" and not entry.is_settled:
                path, _mark, query = entry.url.partition("?")
                with entry.attempt():
                    try:
                        entry.found = answers.answer(self.user, self.base, path, parse_qsl(query, True))
                    except PermissionDenied:
                        raise refusal(403, "forbidden", _("Your role does not allow this.")) from None


class Resources(SpeaksFhir, ApiView):
    needs = Permission.VIEW_PATIENTS
    most_bytes = 1_000_000

    def get_parsers(self) -> list[Any]:
        return [FormParser()] if self.kwargs["path"].endswith("/_search") else super().get_parsers()

    def get(self, request: Request, path: str) -> Response:
        return Response(answers.answer(self.user, self.base, path, _listed(request.query_params)))

    def post(self, request: Request, path: str) -> Response:
        if path.endswith("/_search"):
            parameters = [*_listed(request.query_params), *_listed(request.data)]
            return Response(answers.answer(self.user, self.base, path, parameters))
        if (kind := path.rstrip("/")) not in CREATED:
            text = _("Only a Patient or an Observation is created alone. Send a Condition in a bundle.")
            raise refusal(405, "not-supported", text)
        access.require(self.user, Permission.RECORD_CARE)
        entry = Entry(kind, request.data, if_none_exist=request.headers.get("If-None-Exist", ""))
        with Load(self.user, [entry]).saving_all():
            headers = {"Location": self.base + entry.location} if entry.location else {}
        return Response(self._created(entry), entry.status, headers=headers)

    def _created(self, entry: Entry) -> Json:
        """Warnings and alerts are given even to a client that prefers a minimal answer."""
        if not entry.location or "return=OperationOutcome" in self.request.headers.get("Prefer", ""):
            return outcome(entry.issues)
        resource = answers.read(self.user, *entry.location.split("/"))
        if entry.kind == "Observation":
            texts = [*(note["text"] for note in resource.get("note", ())), *(issue.text for issue in entry.issues)]
            resource |= without_blanks(note=[{"text": text} for text in dict.fromkeys(texts)])
        return resource


def _listed(query: Any) -> list[tuple[str, str]]:
    return [(name, value) for name, values in query.lists() for value in values] if query else []


def _response(entry: Entry) -> Json:
    response = without_blanks(
        status=f"{entry.status} {HTTPStatus(entry.status).phrase}",
        location=entry.location,
        outcome=entry.issues and outcome(entry.issues),
    )
    return without_blanks(resource=entry.found, response=response)
