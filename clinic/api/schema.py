"""The OpenAPI description, read from each view's own attributes."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse, inline_serializer
from rest_framework import serializers

from clinic.api import idempotency
from clinic.api.inputs import Input


class Problem(serializers.Serializer[Any]):
    field = serializers.CharField(allow_null=True, help_text="Null where the request as a whole is at fault.")
    code = serializers.CharField()
    message = serializers.CharField()


class Alert(serializers.Serializer[Any]):
    code = serializers.CharField()
    danger = serializers.BooleanField(help_text="True: a doctor must act today. False: a prompt for the nurse.")
    finding = serializers.CharField()
    action = serializers.CharField()


class Refusal(serializers.Serializer[Any]):
    alerts = Alert(many=True, required=False, help_text="For the values that could be read, though none was saved.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"errors": Problem(many=True)}  # a serializer has an `errors` of its own


STATUSES = {
    400: "Nothing was done. An error with the code `confirm` passes with `confirmed`.",
    401: "The token does not work.",
    403: "Your role does not allow this.",
    404: "There is no such record that you may see.",
    409: "Someone else changed it first.",
    411: "The body is sent in chunks.",
    413: "The body is too large.",
    415: "The body is not JSON.",
    422: "The Idempotency-Key was used for another request.",
    429: "Wait for `Retry-After` seconds.",
}
REFUSALS = {
    "400": OpenApiResponse(Refusal, STATUSES[400]),
    "4XX": OpenApiResponse(Refusal, " ".join(f"{status}: {text}" for status, text in STATUSES.items() if status > 400)),
}


class Bearer(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "clinic.api.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From API tokens in your account's menu."}


class Schema(AutoSchema):
    """A view gives `shown_as` and `query`; a method that writes has `takes`."""

    view: Any

    @property
    def _takes(self) -> Any:
        return getattr(getattr(self.view, self._action), "takes", None)

    @property
    def _action(self) -> str:
        return getattr(self.view, "action", None) or self.method.lower()

    def get_operation_id(self) -> str:
        return f"{self.get_tags()[0]}_{self._action}".replace("-", "_")

    def get_summary(self) -> str:
        return {"list": "List, latest first", "retrieve": "Read one"}.get(self._action) or self._doc[0].rstrip(".")

    def get_description(self) -> str:  # type: ignore[override]
        return " ".join(self._doc[2].split()) or (self.view.__doc__ or "")

    @property
    def _doc(self) -> tuple[str, str, str]:
        return str(getattr(self.view, self._action).__doc__ or "").partition("\n")

    def get_request_serializer(self) -> Any:
        return self._takes

    def get_examples(self) -> list[OpenApiExample]:
        example = self._takes and self._takes.example
        return [OpenApiExample("Example", example, request_only=True)] if example else []

    def get_response_serializers(self) -> Any:
        shown = self.view.shown_as
        if self._action == "list":
            following = serializers.CharField(allow_null=True, help_text="The path of the next page.")
            shown = inline_serializer(f"{shown.__name__}Page", {"results": shown(many=True), "next": following})
        answer = OpenApiResponse(shown, "Done.")
        return {201 if self._action == "create" else 200: answer} | REFUSALS

    def get_override_parameters(self) -> Any:
        if self._action == "list":
            return [self.view.query]
        key = {"type": "string", "maxLength": idempotency.LONGEST_KEY}
        why = "With a key, the same request sent again within 7 days is done only once."
        return [OpenApiParameter(idempotency.HEADER, key, "header", description=why)] if self._takes else []

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False  # a page is an object, described above

    def _get_request_for_media_type(self, serializer: Any, direction: Any = "request") -> Any:
        # The library takes every PATCH for a partial form of a POST. Ours have required fields of their own.
        method, self.method = self.method, "POST"
        try:
            return super()._get_request_for_media_type(serializer, direction)[0], True  # type: ignore[no-untyped-call]
        finally:
            self.method = method

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        return schema | {"additionalProperties": False} if isinstance(serializer, Input) else schema


def only_rest(endpoints: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    return [endpoint for endpoint in endpoints if endpoint[0].startswith("/api/v1/")]
