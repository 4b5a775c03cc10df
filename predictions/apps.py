import sys
from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_save

_PROGRESS_INTERVAL = 10_000  # patients


class PredictionsConfig(AppConfig):
    name = "predictions"

    def ready(self) -> None:
        from patients.signals import patients_changed
        from predictions.services.facility_rules import queue_if_changed

        patients_changed.connect(_handle_patients_changed)
        pre_save.connect(queue_if_changed, sender="accounts.Facility")
        post_migrate.connect(_finish_migration, sender=self)


def _handle_patients_changed(ids: set[int], **kwargs: Any) -> None:
    from predictions.services.changes import handle_patients_changed

    handle_patients_changed(ids)


def _finish_migration(**kwargs: Any) -> None:
    from clinic.crypto import keys
    from predictions.services.refresh import finish_pending_rebuild
    from predictions.services.versions import install_starters

    keys.create_if_new()  # this app's turn comes first, and its audit events need them
    install_starters()
    finish_pending_rebuild(_print_progress)


def _print_progress(done: int, total: int) -> None:
    if done == total or done % _PROGRESS_INTERVAL == 0:
        print(f"Updated the lists of {done:,} of {total:,} patients.", file=sys.stderr, flush=True)
