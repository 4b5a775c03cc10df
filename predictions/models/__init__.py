from predictions.models.decisions import Call, RandomCheck, Review
from predictions.models.derived import COUNTS, MonthlyCount, PendingRebuild, Tally, WorkItem
from predictions.models.screening import Screening
from predictions.models.version import Activation, ModelVersion

__all__ = [
    "COUNTS",
    "Activation",
    "Call",
    "ModelVersion",
    "MonthlyCount",
    "PendingRebuild",
    "RandomCheck",
    "Review",
    "Screening",
    "Tally",
    "WorkItem",
]
