from django.apps import AppConfig
from django.core.signals import request_started
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules


class JobsConfig(AppConfig):
    name = "clinic.jobs"

    def ready(self) -> None:
        from clinic.jobs.pacing import announce_writes, note_request

        connection_created.connect(announce_writes)
        request_started.connect(note_request)
        autodiscover_modules("jobs")
