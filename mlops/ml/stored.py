"""What passes between the web application and a training process. Importing this loads no learning library."""

import json
import platform
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

_DISTRIBUTIONS = ("diascreen", "numpy", "scipy", "scikit-learn", "imbalanced-learn", "joblib", "xgboost", "xgboost-cpu")


@dataclass(frozen=True)
class Source:
    """A frozen file, and how it is to be read."""

    content: bytes
    sheet: str
    layout: list[dict[str, Any]]
    label: str
    positive: str
    uploaded: date


@dataclass(frozen=True)
class StoredFit:
    """A joblib file, with all that is needed to make it again and to check the result."""

    facts: dict[str, Any]
    pickled: bytes  # empty if it was too large to keep

    @property
    def is_loadable(self) -> bool:
        """Pickles do not survive upgrades, and may fail silently."""
        return bool(self.pickled) and self.facts["libraries"] == library_versions()

    def to_bytes(self) -> bytes:
        return json.dumps(self.facts).encode() + b"\n" + self.pickled

    @classmethod
    def from_bytes(cls, stored: bytes) -> StoredFit:
        facts, _line_end, pickled = stored.partition(b"\n")
        return cls(json.loads(facts), pickled)


@cache
def library_versions() -> dict[str, str]:
    found = {"python": ".".join(platform.python_version_tuple()[:2])}
    for name in _DISTRIBUTIONS:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
