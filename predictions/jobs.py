from django.utils.translation import gettext_lazy as _

from clinic.jobs.models import Job
from clinic.jobs.registry import Queue, job
from predictions.services import facility_rules, scoring


@job("score", queue=Queue.QUICK, on_failure=scoring.mark_failed)
def score(running: Job) -> None:
    scoring.score_job(running)


@job("reread_results", label=_("Read earlier meter results again"))
def reread_results(running: Job) -> None:
    facility_rules.reread_results(running)
