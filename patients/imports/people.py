"""Gather a file's rows into people, in a way that does not depend on their order."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from django.core.exceptions import ValidationError
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from patients.imports.entries import content
from patients.imports.identity import Likeness, Who, likeness
from patients.imports.rows import Row
from patients.models import Patient
from patients.services.measuring import LIVE_FOR

_MOST_COMPARED = 20  # ways of describing one person


@dataclass(slots=True)
class Person:
    rows: list[Row] = field(default_factory=list)
    whos: list[Who] = field(default_factory=list)
    repeat: int = 0  # tells apart rows that give only a name, sex and age, and the same ones
    has_namesake: bool = False

    def likeness(self, others: Iterable[Who]) -> Likeness:
        found = [likeness(own, other) for other in others for own in self.whos]
        return Likeness.CONFLICT if Likeness.CONFLICT in found else max(found)

    def as_patient(self) -> Patient:
        """With the fullest name, the most exact birth, and the latest of the other details."""
        rows = self.rows
        details = {
            name: next((value for row in reversed(rows) if (value := row.text.get(name)) not in (None, "")), blank)
            for name, blank in (
                *((name, "") for name in Patient.IDENTITY),
                ("consent_to_call", None),
                ("died_on", None),
            )
        }
        details["name"] = max((row.text.get("name", "") for row in rows), key=len)
        born = min((row.who for row in rows), key=lambda who: (not who.born, who.estimated))
        sex = max(row.who.sex for row in rows)
        needed = ((details["name"], _("a name")), (sex, _("a sex")), (born.born, _("an age or birth date")))
        if (lacking := [what for value, what in needed if not value]) or not born.born:
            raise ValidationError(
                _("This is nobody registered here, and a new patient needs %(what)s.")
                % {"what": get_text_list(lacking, _("and"))}
            )
        return Patient(sex=sex, birth_date=born.born, birth_date_estimated=born.estimated, **details)


def gather(rows: Iterable[Row], today: date) -> list[Person]:
    """Those with recent visits come first, so that a danger never waits behind years of history."""
    people: list[Person] = []
    by_key: defaultdict[Hashable, Person] = defaultdict(Person)
    by_who: defaultdict[Who, list[Row]] = defaultdict(list)
    repeats: Counter[Who] = Counter()
    for row in rows:
        if row.problem:
            people.append(Person([row], [row.who]))
        elif row.who.is_distinct and not row.key:
            by_who[row.who].append(row)
        elif row.key or row.entries:  # the same name, age, day and values make a repeated row
            person = by_key[row.key or (row.who, row.day, *map(content, row.entries))]
            person.rows.append(row)
            person.whos = [row.who]
        else:
            people.append(Person([row], [row.who], repeats[row.who]))
            repeats[row.who] += 1
    people += [*by_key.values(), *_joined(by_who)]
    for person in people:
        person.rows.sort(key=lambda row: (row.day or date.max, row.line))
    _mark_namesakes([person for person in people if not (person.rows[0].problem or person.rows[0].key)])
    live_from = today - LIVE_FOR
    return sorted(people, key=lambda p: (not any(row.day and row.day >= live_from for row in p.rows), *_place(p)))


def _place(person: Person) -> tuple[date, int]:
    """By date, so that a batch touches few of the monthly counts."""
    return person.rows[0].day or date.max, person.rows[0].line


def _joined(by_who: dict[Who, list[Row]]) -> list[Person]:
    people: list[Person] = []
    linked: defaultdict[Hashable, dict[int, Person]] = defaultdict(dict)
    # The fullest descriptions go first, so that a thin one which fits two people is seen to.
    for who in sorted(by_who, key=_thinness):
        links = list(_links(who))
        near = {place: person for link in (links[1:] or links) for place, person in linked.get(link, {}).items()}
        fitting = [place for place, person in near.items() if person.likeness([who]) == Likeness.SAME]
        if len(fitting) != 1:
            fitting = [len(people)]
            people.append(Person())
        person = people[fitting[0]]
        person.rows += by_who[who]
        if len(person.whos) < _MOST_COMPARED:
            person.whos.append(who)
        for link in links:
            linked[link][fitting[0]] = person
    return people


def _thinness(who: Who) -> tuple[object, ...]:
    lacks = (not who.folder, -len(who.words), not who.phones, not who.birthday, not who.village)
    return (*lacks, who.words, who.folder, who.phones, who.born or date.min, who.village, who.sex)


def _links(who: Who) -> Iterator[Hashable]:
    """Two descriptions of one person share one of these. The first is for those that have no name."""
    yield who.folder
    if who.folder:
        yield from ((who.folder, word) for word in who.words)
    if who.words:
        yield from ((who.words, detail) for detail in (*who.phones, who.birthday) if detail)


def _mark_namesakes(people: list[Person]) -> None:
    named: defaultdict[Hashable, list[Person]] = defaultdict(list)
    for person in people:
        named[person.whos[0].words, person.whos[0].sex].append(person)
    for group in named.values():
        group.sort(key=lambda person: person.whos[0].born or date.min)
        for one, other in pairwise(group):
            if one.likeness(other.whos) != Likeness.CONFLICT:
                one.has_namesake = other.has_namesake = True
