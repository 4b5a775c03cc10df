"""Dates and times as registers hold them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from patients.clinical.parsing import Refused
from patients.clinical.text import gettext as _

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_SPREADSHEET_EPOCH = datetime.combine(date(1899, 12, 30), time())
_TIME = re.compile(r"(\d{1,2})(?:[:.h](\d\d)(?::(\d\d)(?:\.\d+)?)?)?\s*(?:([ap])\.?m\.?|hrs|h)?\s*(z|utc|[+-][\d:]+)?")
_TIME_AT_END = re.compile(r"(?:t|\s+|\sat\s)(\d{1,2}(?::\d\d.*|\s*[ap]m))$")
_TOO_MANY_FOR_CHANCE = 4
_SERIAL = re.compile(r"\d{4,5}([.,]\d+)?")


def read_moment(text: str, order: str | None, today: date) -> tuple[date, time | None]:
    """A date that is not in the future, and its time if it has one. A short year is the latest that fits."""
    plain = unicodedata.normalize("NFKC", text).strip().casefold()
    clock = None
    if written := _TIME_AT_END.search(plain):
        plain, clock = plain[: written.start()], read_time(written[1])
    if _SERIAL.fullmatch(plain) and (days := float(plain.replace(",", "."))) > today.year + 100:
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
        found, clock = {moment.date()}, moment.time() if days % 1 else clock
    else:
        found = {day for each in ([order] if order else ORDERS[:2]) if (day := _read_date(plain, each, today))}
    shown = {"text": text.strip()[:60]}
    if not found:
        raise Refused(_("“%(text)s” is not a date.") % shown)
    if len(found) > 1:
        raise Refused(_("“%(text)s” could have the day or the month first.") % shown)
    if (day := found.pop()) > today:
        raise Refused(_("“%(text)s” is in the future.") % shown)
    return day, clock


def read_time(text: str) -> time:
    plain = unicodedata.normalize("NFKC", text).strip().casefold()
    if re.fullmatch(r"0[.,]\d{3,}", plain):  # a spreadsheet's fraction of a day
        return (_SPREADSHEET_EPOCH + timedelta(seconds=round(float(plain.replace(",", ".")) * 86400))).time()
    match = _TIME.fullmatch(re.sub(r"^(\d\d)(\d\d)(?!\d)", r"\1:\2", plain))
    if match and (match[2] or match[4]):
        hour = int(match[1])
        if match[4] and hour <= 12:
            hour = hour % 12 + (12 if match[4] == "p" else 0)
        zone = "Z" if match[5] in ("z", "utc") else match[5] or ""
        with suppress(ValueError):
            return time.fromisoformat(f"{hour:02}:{int(match[2] or 0):02}:{int(match[3] or 0):02}{zone}")
    raise Refused(_("“%(text)s” is not a time.") % {"text": text.strip()[:60]})


def order_evidence(cells: Iterable[str], today: date) -> dict[str, list[str]]:
    """The cells that fit only "dmy", only "mdy", and "either" with different results."""
    evidence: dict[str, list[str]] = {"dmy": [], "mdy": [], "either": []}
    for cell in cells:
        plain = _TIME_AT_END.sub("", unicodedata.normalize("NFKC", cell).strip().casefold())
        day_first, month_first = _read_date(plain, "dmy", today), _read_date(plain, "mdy", today)
        if day_first != month_first:
            evidence["either" if day_first and month_first else "dmy" if day_first else "mdy"].append(cell)
    return evidence


def swapped_date(cells: Collection[str], today: date) -> str | None:
    """A spreadsheet set to the other order makes a wrong date of 05/12, and leaves the likes of 25/12 as text."""
    typed = order_evidence(cells, today)
    if typed["either"] or not (typed["dmy"] or typed["mdy"]):
        return None
    converted = {found[0]: int(found[1]) for cell in cells if (found := re.match(r"\d{4}-\d\d-(\d\d)", cell))}
    return min(converted) if len(converted) >= _TOO_MANY_FOR_CHANCE and max(converted.values()) <= 12 else None


def local_today() -> date:
    return datetime.now().astimezone().date()


def age_on(born: date, day: date) -> int:
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


def _read_date(plain: str, order: str, today: date) -> date | None:
    plain = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?$", r"\1-\2-\3", plain)
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", "", _WEEKDAY.sub("", plain)))
    numbers = [part for part in parts if part.isdecimal()]
    if len(parts) != 3 or len(numbers) < 2 or max(map(len, numbers)) > 4:
        return None
    year_first = len(numbers[0]) == 4 or (order == "ymd" and len(numbers[-1]) < 4)
    if len(numbers) == 2:
        name = next(part for part in parts if not part.isdecimal())
        month = next((n for n, full in enumerate(_MONTHS.split(), 1) if len(name) > 2 and full.startswith(name)), 0)
        year, day = numbers if year_first else reversed(numbers)
    else:
        by_letter = dict(zip("ymd" if year_first else order, numbers, strict=True))
        year, month, day = by_letter["y"], int(by_letter["m"]), by_letter["d"]
    try:
        if len(year) == 2:
            full_year = today.year - (today.year - int(year)) % 100
            return date(full_year - 100 * ((full_year, month, int(day)) > today.timetuple()[:3]), month, int(day))
        return date(int(year), month, int(day)) if int(year) >= 1880 else None
    except ValueError:
        return None
