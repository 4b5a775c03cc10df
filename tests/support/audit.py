"""Verification inside a test."""

import pytest


@pytest.fixture
def findings(db, tmp_path, monkeypatch):
    """`findings()` verifies. The seal outside the database is this test's own, since its database is rolled back."""
    from clinic.audit import seals, verifying

    monkeypatch.setattr(seals, "outside_path", lambda: tmp_path / "seal.txt")
    return lambda **options: verifying.verify(**options).findings
