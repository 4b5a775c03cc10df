"""The syntax of search parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from predictions.interop.outcomes import Problem, refusal

Parameters = Sequence[tuple[str, str]]

MOST_PARAMETERS = 20
MOST_VALUES = 100
LONGEST_VALUE = 4000
_EARLIEST, _LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_DATE = re.compile(r"(eq|ge|gt|le|lt|sa|eb)?([12]\d{3})(?:-(\d\d)(?:-(\d\d)(T\d\d:\d\d(:\d\d)?.*)?)?)?", re.ASCII)


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime  # not included

    def __contains__(self, moment: datetime) -> bool:
        return self.start <= moment < self.end


def check_size(parameters: Parameters) -> None:
    values = [value for _name, value in parameters]
    if len(values) > MOST_PARAMETERS or any(len(v) > LONGEST_VALUE or v.count(",") >= MOST_VALUES for v in values):
        limits = {"parameters": MOST_PARAMETERS, "values": MOST_VALUES}
        text = _("A search may have %(parameters)d parameters, each with %(values)d short values.") % limits
        raise refusal(400, "too-long", text)


def unreadable(name: str, expected: str) -> Problem:
    return refusal(400, "value", _("%(name)s takes %(expected)s.") % {"name": name, "expected": expected})


def unknown(name: str, known: Sequence[str]) -> Problem:
    """Ignoring it would return patients who were not asked for."""
    shown = {"name": ascii(name[:40]), "known": ", ".join(known)}
    return refusal(400, "not-supported", _("There is no search by %(name)s. Use: %(known)s.") % shown)


def alternatives(value: str) -> list[str]:
    return [_unescaped(part) for part in _split(value, ",")]


def tokens(value: str) -> list[tuple[str | None, str]]:
    """System and code. The system is None where any will do."""
    halves = [[_unescaped(half) for half in _split(part, "|")] for part in _split(value, ",")]
    return [(None, first) if not rest else (first, "|".join(rest)) for first, *rest in halves]


def span(name: str, value: str) -> Span:
    """In the facility's zone, unless the value names one."""
    expected = _("one date, such as 2025, ge2025-03-01 or lt2025-03-01T09:00:00Z")
    if not (match := _DATE.fullmatch(value.replace(" ", "+"))):  # an unescaped + arrives as a space
        raise unreadable(name, expected)
    prefix, year, month, day, clock, seconds = match.groups()
    try:
        start = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}{clock or ''}")
    except ValueError:
        raise unreadable(name, expected) from None
    start = start if start.tzinfo else timezone.make_aware(start)
    if day:
        end = start + timedelta(seconds=1 if seconds else 60 if clock else 86400)
    else:
        end = (start + timedelta(days=31)).replace(day=1) if month else start.replace(year=start.year + 1)
    after, before = Span(end, _LATEST), Span(_EARLIEST, start)
    spans = {"ge": Span(start, _LATEST), "le": Span(_EARLIEST, end), "gt": after, "sa": after, "lt": before}
    return (spans | {"eb": before}).get(prefix, Span(start, end))


def days_in_all(spans: Sequence[Span]) -> tuple[date, date]:
    """The first and last day, in the facility's zone."""
    start, end = max(each.start for each in spans), min(each.end for each in spans)
    return timezone.localdate(start), timezone.localdate(end - timedelta(microseconds=1))


def _split(text: str, separator: str) -> list[str]:
    parts = [""]
    for piece in re.findall(r"\\.|.", text, re.DOTALL):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)
