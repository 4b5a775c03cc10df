"""When two descriptions are of one person. A name alone never says so."""

import re
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import lru_cache

from anyascii import anyascii
from rapidfuzz.distance import OSA

from patients.models import Patient
from patients.search import terms

_DAYS_APART_IF_ESTIMATED = 5 * 366  # people round their age, and give it differently each time
_SHORTEST_WITH_A_SLIP = 8
_PLACEHOLDER_DAYS = ((1, 1), (6, 15), (6, 30), (7, 1), (12, 31))


class Likeness(IntEnum):
    CONFLICT = 0  # another sex, birth or folder
    UNLIKE = 1
    POSSIBLE = 2  # one name, and nothing more either way
    SAME = 3


@dataclass(frozen=True, slots=True)
class Who:
    """A person's details in comparable form, which a spreadsheet's dropped zeros do not change. Unknown is empty."""

    words: tuple[str, ...]
    sex: str
    born: date | None
    estimated: bool
    phones: tuple[str, ...]
    village: tuple[str, ...]
    folder: str

    @classmethod
    def of(cls, name: str, sex: str, born: date | None, estimated: bool, phone: str, village: str, folder: str) -> Who:
        tails = {number[-terms.PHONE_TAIL :] for number in terms.phones(phone)} if phone else set()
        # 9999999999 and 1234567890 stand for “no phone”, and say nothing of who this is.
        phones = tuple(sorted(tail for tail in tails if len(set(tail)) > 1 and tail not in "01234567890"))
        return cls(_words(name), sex, born, estimated, phones, _words(village), _folder(folder))

    @classmethod
    def of_patient(cls, p: Patient) -> Who:
        return cls.of(p.name, p.sex, p.birth_date, p.birth_date_estimated, p.phone, p.village, p.folder_number)

    @property
    def birthday(self) -> date | None:
        """None too for the days that registers give to everyone who knows only the year."""
        is_exact = self.born and not self.estimated and (self.born.month, self.born.day) not in _PLACEHOLDER_DAYS
        return self.born if is_exact else None

    @property
    def is_distinct(self) -> bool:
        """Could these details ever show someone to be this person?"""
        return bool(self.folder or (self.words and (self.phones or self.birthday)))


def likeness(one: Who, other: Who) -> Likeness:
    if (
        _differ(one.sex, other.sex)
        or _differ(one.folder, other.folder)
        or not births_agree(one.born, one.estimated, other.born, other.estimated)
    ):
        return Likeness.CONFLICT
    if one.folder and other.folder:  # a family may share a folder
        return Likeness.SAME if names_agree(one.words, other.words) else Likeness.UNLIKE
    if one.words != other.words or not one.words:
        return Likeness.UNLIKE
    if one.phones and other.phones:
        return Likeness.UNLIKE if set(one.phones).isdisjoint(other.phones) else Likeness.SAME
    if _differ(one.village, other.village):
        return Likeness.UNLIKE
    return Likeness.SAME if one.birthday and other.birthday else Likeness.POSSIBLE


def births_agree(one: date | None, one_estimated: bool, other: date | None, other_estimated: bool) -> bool:
    allowed = _DAYS_APART_IF_ESTIMATED if one_estimated or other_estimated else 0
    return not (one and other) or abs((one - other).days) <= allowed


def names_agree(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Beside a number that both hold: a name may be left out, cut to its initial, or have one slip in it."""
    shorter, longer = sorted((one, other), key=lambda words: (len(words), len("".join(words))))
    if all(word in longer or (len(word) == 1 and any(own[0] == word for own in longer)) for word in shorter):
        return True
    first, second = (
        "".join(word for word in words if word not in rest) for words, rest in ((one, other), (other, one))
    )
    return len("".join(shorter)) >= _SHORTEST_WITH_A_SLIP and OSA.distance(first, second) <= 1


def _differ(one: object, other: object) -> bool:
    return bool(one and other and one != other)


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    return tuple(sorted(terms.words(text)))


def _folder(text: str) -> str:
    """Empty for “new” or “000”, which many people have."""
    if not text:
        return ""
    parts = [part.lstrip("0") or "0" for part in re.findall(r"\d+|[a-z]+", anyascii(text).lower())]
    return "-".join(parts) if re.search("[1-9]", "".join(parts)) else ""
