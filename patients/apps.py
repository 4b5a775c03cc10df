from functools import cache

from django.apps import AppConfig
from django.utils.translation import gettext

from patients.clinical import text


class PatientsConfig(AppConfig):
    name = "patients"

    def ready(self) -> None:
        # The rules look up dozens of labels for each row, and an installation has one language.
        text.use_translator(cache(gettext))
