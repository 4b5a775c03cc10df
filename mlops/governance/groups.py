"""What the audit's groups are called."""

from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.models.patient import Sex
from predictions.models import ModelVersion


class GroupNames:
    def __call__(self, by: str, group: Any) -> str:
        if by == "quarter":
            return _("%(year)d, quarter %(quarter)d") % {"year": 1970 + group // 4, "quarter": group % 4 + 1}
        if by == "sex":
            return str(Sex(group).label)
        if by == "age_band":
            return _("Age %(band)s") % {"band": group.replace("-", "–")}
        return str(self.facilities[group] if by == "facility" else self.versions.get(group, _("No score")))

    @cached_property
    def facilities(self) -> dict[int, Facility]:
        return Facility.objects.in_bulk()

    @cached_property
    def versions(self) -> dict[int, ModelVersion]:
        return ModelVersion.objects.only("name").in_bulk()
