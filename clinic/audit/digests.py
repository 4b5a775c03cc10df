"""Keyed fingerprints that are the same on SQLite and Postgres, and hold no identity.

A model lists the fields of digest format 1 in `AUDITED`. An entry may name a property, which can bring in child rows.
`AUDITED_SINCE` maps each later format version to the model fields that it adds; each needs a constant default.
If the model has `MAY_CHANGE`, its other audited fields must stay as they were first written.
"""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Model

from clinic.audit.models import Event
from clinic.crypto import keys
from clinic.crypto.fields import encrypted_fields


class DigestFormat(NamedTuple):
    """The field names that one format version of one model's digest covers."""

    version: int
    fixed: list[str]
    changing: list[str]
    encrypted: list[str]


def row_digest(row: Any, version: int | None = None) -> str:
    """Return `version:fixed part:changing part` for `row`. `version` defaults to the model's latest format."""
    version, fixed, changing, encrypted = get_digest_format(row.__class__, version)
    # Encryption shows an edited text, but not one that was emptied.
    filled = [name for name in encrypted if (vars(row)[name] if name in vars(row) else getattr(row, name))]
    first = mac([row.uuid, {name: getattr(row, name) for name in fixed}])
    second = mac([row.uuid, {name: getattr(row, name) for name in changing}, filled])
    return f"{version}:{first[:24]}:{second[:24]}"


def matches_digests(row: Any, *, first_digest: str, last_digest: str) -> bool:
    """Check `row` against the digests of its first and last events, each in its own format version.

    The fixed fields must match `first_digest` too, because a merge or a correction signs the row as it finds it.
    An audited field that the relevant digest does not cover must hold its model default.
    """
    model = row.__class__
    first, last = (get_digest_format(model, int(digest.partition(":")[0])) for digest in (first_digest, last_digest))
    latest = get_digest_format(model, None)
    uncovered = {*latest.fixed, *latest.changing} - {*first.fixed, *last.changing}
    digest_by_version = {version: row_digest(row, version) for version in {first.version, last.version}}
    return (
        digest_by_version[last.version] == last_digest
        and digest_by_version[first.version].rpartition(":")[0] == first_digest.rpartition(":")[0]
        and all(getattr(row, name) == model._meta.get_field(name).get_default() for name in uncovered)
    )


def is_audited(row: Any) -> bool:
    """A row that is still being worked out, such as a pending score, says so."""
    return getattr(row, "is_audited", True)


def event_mac(event: Event) -> str:
    about = [event.patient, event.table, event.row, event.row_pk, event.digest]
    return mac([event.nonce, event.at, event.actor_id, event.action, *about, event.detail])


def mac(values: object) -> str:
    return keys.sign(keys.Purpose.AUDIT, _canonical(values).encode()).hex()


@cache
def get_digest_format(model: type[Model], version: int | None) -> DigestFormat:
    """Return format `version` of `model`, or its latest format if `version` is None."""
    added_by_version = {1: model.AUDITED, **getattr(model, "AUDITED_SINCE", {})}  # type: ignore[attr-defined]
    if version is None:
        version = max(added_by_version)
    audited = [name for since, names in added_by_version.items() if since <= version for name in names]
    may_change = getattr(model, "MAY_CHANGE", audited)
    return DigestFormat(
        version,
        fixed=[name for name in audited if name not in may_change],
        changing=[name for name in audited if name in may_change],
        encrypted=encrypted_fields(model) if hasattr(model, "patient_uuid") else [],
    )


def _plain(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, Decimal):
        return f"{value.normalize() + 0:f}"  # adding 0 drops the sign of a negative zero, as a database does
    if isinstance(value, date | UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no audited form")


_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_plain).encode
