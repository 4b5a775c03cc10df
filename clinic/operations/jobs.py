from datetime import timedelta

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.jobs import running
from clinic.jobs.models import Job
from clinic.jobs.registry import job
from clinic.operations import OperatorProblem
from clinic.operations.models import Backup


# Hourly, so that the night is the clinic's own and a failure is soon tried again.
@job("backup", every=timedelta(hours=1), label=gettext_lazy("Backup"), can_retry=False)
def backup(own: Job) -> None:
    from clinic.operations.backups import automatic, making

    if not (own.created_by_id or automatic.is_due()):
        return
    report = running.reporter(own, _("Backing up"), every=1)
    try:
        making.record(automatic.write(Backup.Kind.NIGHTLY, report))
    except OperatorProblem as problem:
        raise running.JobFailed(str(problem)) from problem
