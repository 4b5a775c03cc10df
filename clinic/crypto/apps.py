from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class CryptoConfig(AppConfig):
    name = "clinic.crypto"

    def ready(self) -> None:
        post_migrate.connect(_create_keys, sender=self)


def _create_keys(**kwargs: Any) -> None:
    from clinic.crypto import keys

    keys.create_if_new()
