import os

from celery import Celery

# Queued messages hold these task names, so they do not follow a module rename.
RUN_TASK_NAME = "clinic.jobs.tasks.run"
SWEEP_TASK_NAME = "clinic.jobs.tasks.sweep"

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clinic.settings")
# Celery's Django fix-up would load every app into beat and every view into the workers, and reopen SQLite for each job.
app = Celery("diascreen", include=["clinic.jobs.tasks"], fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
