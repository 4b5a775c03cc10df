"""Observations as JSON, exactly as entered."""

import hashlib
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from patients.clinical.measure import Observations, Quantity, Value


def to_json(observations: Observations) -> dict[str, Any]:
    return {
        key: [f"{value.value.normalize():f}", value.unit, value.comparator] if isinstance(value, Quantity) else value
        for key, value in observations.items()
    }


def from_json(data: Mapping[str, Any]) -> dict[str, Value]:
    return {
        key: Quantity(Decimal(value[0]), *value[1:]) if isinstance(value, list) else value
        for key, value in data.items()
    }


def fingerprint(observations: Observations) -> str:
    return hashlib.sha256(json.dumps(to_json(observations), sort_keys=True).encode()).hexdigest()[:16]
