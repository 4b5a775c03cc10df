"""An export's `Details` cell uses field names as keys, so a renamed field would be lost from older exports."""

import pytest

from patients.imports import carried

COMMON_KEYS = "entered_at retired_at retired_reason"
KEYS = {
    "order": "test due reason caveats closure",
    "diagnosis": "kind known_before date birth_expected settles basis",
    "care step": "diagnosis kind date",
    "alert action": "kind settles recheck_on",
    "doctor request": "origin",
    "review": "visit_origin band_seen override reason order rescreen_on recheck_on settles",
    "random check": "visit_origin date percent order",
    "call": "outcome date call_again_on expected_on",
}


@pytest.mark.parametrize("kind", KEYS)
def test_exported_keys_are_model_fields(kind):
    field_names = {field.name for field in carried.model_of(kind)._meta.fields}
    assert set(f"{COMMON_KEYS} {KEYS[kind]}".split()) <= field_names
