from typing import Any

from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "patients.imports"

    def ready(self) -> None:
        from patients.sharing.signals import patient_erased

        patient_erased.connect(_forget)


def _forget(patients: list[Any], **kwargs: Any) -> None:
    from patients.imports import retention

    retention.forget_all(patients)
