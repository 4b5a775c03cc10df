from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers

from clinic.accounts.permissions import Permission
from clinic.api.inputs import Input
from clinic.api.paging import PageQuery
from clinic.api.resources import Resource, writes
from clinic.jobs.models import Job
from mlops.lab import models
from mlops.lab.services import runs
from mlops.ml.recipes.studies import DEFAULT, RECIPES


class DataSet(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="uuid")
    name = serializers.CharField()
    outcome = serializers.CharField(source="label", help_text="The column to be predicted.")
    rows = serializers.IntegerField()
    sha256 = serializers.CharField()
    created_at = serializers.DateTimeField()


class DataSets(Resource):
    """The tables that are ready to train on. An admin uploads one, and confirms its columns, in the lab."""

    needs = Permission.MANAGE_MODELS
    shown_as = DataSet

    def rows(self) -> QuerySet[Any]:
        return models.DataSet.objects.exclude(finished_at=None).defer("report_json", "layout_json")


class TrainingRun(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="uuid")
    data_set = serializers.UUIDField(source="data_set.uuid")
    recipe = serializers.DictField()
    seed = serializers.IntegerField()
    status = serializers.ChoiceField(Job.Status.values, source="job.status")
    progress = serializers.FloatField(source="job.progress", help_text="From 0 to 1.")
    error = serializers.CharField(source="job.error", allow_blank=True)
    auroc = serializers.FloatField(allow_null=True, help_text="On rows that the model never saw.")
    can_serve = serializers.BooleanField(help_text="Whether it may become a candidate version.")
    model_version = serializers.UUIDField(source="version.uuid", allow_null=True)
    report = serializers.CharField(source="get_absolute_url", help_text="The path of the page with its full report.")
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class TrainingRunInput(Input):
    data_set = serializers.UUIDField()
    recipe = serializers.ChoiceField(list(RECIPES), default=DEFAULT.name)
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    exclude = serializers.ListField(
        child=serializers.CharField(max_length=200), max_length=500, required=False, help_text="Columns to leave out."
    )


class TrainingRunQuery(PageQuery):
    data_set = serializers.UUIDField(source="data_set__uuid", required=False)
    status = serializers.ChoiceField(Job.Status.values, source="job__status", required=False)


class TrainingRuns(Resource):
    needs = Permission.MANAGE_MODELS
    shown_as, query = TrainingRun, TrainingRunQuery

    def rows(self) -> QuerySet[Any]:
        large = ("report_json", "data_set__report_json", "data_set__layout_json", "version__payload", "version__card")
        return models.Run.objects.select_related("data_set", "job", "version").defer(*large)

    @writes(TrainingRunInput)
    def create(self, data: dict[str, Any]) -> models.Run:
        """Start a training run.

        It runs as a job, and never changes the active model.
        """
        if not (data_set := models.DataSet.objects.exclude(finished_at=None).filter(uuid=data["data_set"]).first()):
            raise ValidationError({"data_set": ValidationError(_("No such data set is ready."), code="not_found")})
        columns = [feature.name for feature in runs.predictors(data_set)]
        if not set(data.get("exclude", ())) <= set(columns):
            raise ValidationError({"exclude": _("Choose from: %(names)s.") % {"names": ", ".join(columns)}})
        data.update(data_set=data_set, recipe=RECIPES[data["recipe"]])
        return runs.start_run(by=self.user, **data)
