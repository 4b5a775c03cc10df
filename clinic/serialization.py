"""Serialize dataclasses to JSON objects whose keys are declared, so that renaming a field cannot change stored data.

This module must not import Django: the clinical, table, scoring and training code uses it.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple


class JsonFormat(NamedTuple):
    version: int
    attribute_by_key: dict[str, str]  # in stored order
    decoder_by_key: Mapping[str, Callable[[Any], Any]]


JSON_FORMATS: dict[type, JsonFormat] = {}


def declare_json_format[T](
    *keys: str,
    version: int,
    attributes: Mapping[str, str] | None = None,
    decoders: Mapping[str, Callable[[Any], Any]] | None = None,
) -> Callable[[type[T]], type[T]]:
    """Return a class decorator that registers `keys`, in order, as the stored form of a dataclass.

    `attributes` maps a key to its field name where the two differ. `decoders` maps a key to the function that converts
    its JSON value, unless that is null. The decorator raises TypeError unless the keys cover exactly the fields.
    """

    def register_class(cls: Any) -> Any:
        attribute_by_key = {key: (attributes or {}).get(key, key) for key in keys}
        if mismatched := {field.name for field in fields(cls)} ^ set(attribute_by_key.values()):
            raise TypeError(
                f"The fields of {cls.__name__} and its JSON format differ in {sorted(mismatched)}. "
                "Map a renamed field in `attributes`; for a new field, add a key and raise `version`."
            )
        JSON_FORMATS[cls] = JsonFormat(version, attribute_by_key, decoders or {})
        return cls

    return register_class


def serialize_dataclass(instance: object) -> dict[str, Any]:
    """Return the JSON object of `instance`. Values with a declared format are nested; others are not copied."""
    values = {key: getattr(instance, name) for key, name in JSON_FORMATS[type(instance)].attribute_by_key.items()}
    return {key: serialize_dataclass(value) if type(value) in JSON_FORMATS else value for key, value in values.items()}


def deserialize_dataclass[T](cls: type[T], data: Mapping[str, Any]) -> T:
    """Build a `cls` from `data`. An absent key takes its field's default, and an undeclared key raises ValueError."""
    version, attribute_by_key, decoder_by_key = JSON_FORMATS[cls]
    if unknown_keys := data.keys() - attribute_by_key.keys():
        raise ValueError(f"Format version {version} of {cls.__name__} has no keys {sorted(unknown_keys)}.")
    decoded = {key: decode(data[key]) for key, decode in decoder_by_key.items() if data.get(key) is not None}
    return cls(**{attribute_by_key[key]: value for key, value in {**data, **decoded}.items()})
