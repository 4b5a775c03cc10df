from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from clinic.accounts.permissions import Permission
from clinic.api.paging import PageQuery
from clinic.api.resources import Resource
from predictions import models


class ModelVersion(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="uuid")
    number = serializers.IntegerField(source="pk")
    name = serializers.CharField()
    active = serializers.BooleanField(source="is_active")
    origin = serializers.ChoiceField(models.ModelVersion.Origin.values)
    made_from = serializers.UUIDField(source="parent.uuid", allow_null=True)
    medium_from = serializers.FloatField(help_text="The risk from which the medium band starts.")
    high_from = serializers.FloatField()
    sha256 = serializers.CharField()
    created_at = serializers.DateTimeField()
    card = serializers.DictField(help_text="Its data, accuracy and limits.")


class VersionQuery(PageQuery):
    active = serializers.BooleanField(source="is_active", required=False)


class Versions(Resource):
    """A person activates a version, on the pages, where its checks are shown."""

    needs = Permission.VIEW_MODELS
    shown_as, query = ModelVersion, VersionQuery

    def rows(self) -> QuerySet[Any]:
        return models.ModelVersion.objects.select_related("parent").defer("parent__payload", "parent__card")
