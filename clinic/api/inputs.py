"""Requests are read strictly: a misspelt field that was ignored would lose a value unseen."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, ValidationError

AN_ID = "00000000-0000-4000-8000-000000000000"  # for examples
_MOST_UNKNOWN_NAMED = 20
_JSON_TYPES = (
    (serializers.BooleanField, bool, gettext_lazy("Send true or false.")),
    (serializers.IntegerField, int, gettext_lazy("Send a whole number.")),
    ((serializers.CharField, serializers.ChoiceField, serializers.UUIDField), str, gettext_lazy("Send a string.")),
    (serializers.ListField, list, gettext_lazy("Send a list.")),
)


def unknown_fields(sent: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    names = [name for name in sent if name not in known][:_MOST_UNKNOWN_NAMED]
    return {name[:60]: [ErrorDetail(_("There is no such field."), "unknown")] for name in names}


class Input(serializers.Serializer[Any]):
    """A JSON body. DRF alone would take 1 for true and 7 for "7"."""

    example: dict[str, Any] | None = None  # for the reference page

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            errors = unknown_fields(data, self.fields)
            for name, field in self.fields.items():
                for field_type, json_type, message in _JSON_TYPES:
                    if isinstance(field, field_type) and type(data.get(name)) not in (json_type, type(None)):
                        errors[name] = [ErrorDetail(str(message), "invalid")]
            if errors:
                raise ValidationError(errors)
        return super().to_internal_value(data)


class Query(serializers.Serializer[Any]):
    """A query string."""

    def to_internal_value(self, data: Any) -> Any:
        errors = unknown_fields(data, self.fields)
        for name in data.keys() & self.fields.keys():
            if len(data.getlist(name)) > 1 or not data[name]:
                errors[name] = [ErrorDetail(_("Give this once, with a value."), "invalid")]
        if errors:
            raise ValidationError(errors)
        return super().to_internal_value(data.dict())


def text(most: int, **options: Any) -> serializers.CharField:
    """Optional text."""
    return serializers.CharField(max_length=most, required=False, allow_blank=True, **options)


class ReasonInput(Input):
    reason = serializers.CharField(max_length=2000)
