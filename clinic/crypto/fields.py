"""Text that the database holds only encrypted. The model needs a `uuid` field, to which each value is bound."""

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models.query_utils import DeferredAttribute

from clinic.crypto import keys

if TYPE_CHECKING:
    _Base = models.Field[str, str]
else:
    _Base = models.Field


class _DecryptOnRead(DeferredAttribute):
    """Rows are loaded still encrypted, so a list pays only for the values that it shows."""

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        value = super().__get__(instance, cls)
        if isinstance(value, bytes):
            value = keys.decrypt(value, _get_associated_data(self.field, instance)).decode() if value else ""
            self.__set__(instance, value)
        return value

    def __set__(self, instance: Any, value: str | bytes) -> None:
        instance.__dict__[self.field.attname] = value


class EncryptedText(_Base):
    """Reads and writes as str through instances. `update()`, `bulk_update()` and filters take only the empty string."""

    descriptor_class = _DecryptOnRead

    def get_internal_type(self) -> str:
        return "BinaryField"

    def get_default(self) -> str:
        return ""

    def from_db_value(self, value: Any, *_: Any) -> bytes | None:
        return None if value is None else bytes(value)

    def pre_save(self, model_instance: models.Model, add: bool) -> bytes:
        value: str | bytes = model_instance.__dict__[self.attname]
        if isinstance(value, bytes):
            return value
        return keys.encrypt(value.encode(), _get_associated_data(self, model_instance)) if value else b""

    def get_prep_value(self, value: Any) -> bytes:
        if value and not isinstance(value, bytes):
            raise TypeError(f"{self} is encrypted: set it on an instance and save that.")
        return value or b""

    def value_to_string(self, obj: models.Model) -> str:
        return base64.b64encode(self.pre_save(obj, add=False)).decode()

    def to_python(self, value: Any) -> Any:
        return base64.b64decode(value) if isinstance(value, str) else value


@cache
def encrypted_fields(model: type[models.Model]) -> list[str]:
    return [field.attname for field in model._meta.fields if isinstance(field, EncryptedText)]


def _get_associated_data(field: Any, instance: Any) -> str:
    """Format version 1. It uses database names, so a model or field renamed with `db_table` or `db_column` keeps it."""
    return f"{instance._meta.db_table}.{field.column}:{instance.uuid}"
