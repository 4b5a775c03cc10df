"""What an import did, or would do."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.utils.translation import gettext as _

from clinic.serialization import declare_json_format, deserialize_dataclass, serialize_dataclass

COUNTS = (
    "rows",
    "patients",  # new ones, as are the next three
    "visits",
    "results",
    "decisions",
    "rejected",
    "already_there",  # rows that add nothing
    "known_patients",
    "namesakes",  # new patients who may be someone else in the file or the clinic
    "live",  # visits and results of the last 30 days
    "undated",  # rows given a date that the file does not state
)
REJECTION_COLUMNS = ("Line", "Why refused")


class Finding(NamedTuple):
    line: int
    name: str
    text: str
    patient: str = ""  # the UUID, once the row is in a record


class Rejection(NamedTuple):
    line: int
    name: str
    text: str
    cells: Sequence[str]


@declare_json_format(
    *("counts", "headers", "rejected", "dangers", "unusual", "examples", "kept"),
    version=1,
    decoders={
        "counts": Counter,
        "rejected": lambda rows: [Rejection(*row) for row in rows],
        **dict.fromkeys(("dangers", "unusual", "examples", "kept"), lambda rows: [Finding(*row) for row in rows]),
    },
)
@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    headers: Sequence[str] = ()
    rejected: list[Rejection] = field(default_factory=list)
    dangers: list[Finding] = field(default_factory=list)
    unusual: list[Finding] = field(default_factory=list)
    examples: list[Finding] = field(default_factory=list)  # a few rows as they were read, for the preview
    kept: list[Finding] = field(default_factory=list)  # patients whom an undo left as they were

    def add(self, other: Outcome) -> None:
        self.counts.update(other.counts)
        self.headers = self.headers or other.headers
        self.rejected += other.rejected
        self.dangers += other.dangers
        self.unusual += other.unusual

    def in_file_order(self) -> Outcome:
        return replace(self, rejected=sorted(self.rejected), dangers=sorted(self.dangers), unusual=sorted(self.unusual))

    @property
    def has_findings(self) -> bool:
        return bool(self.rejected or self.dangers or self.unusual)

    @property
    def adds_anything(self) -> bool:
        return any(self.counts[name] for name in ("patients", "visits", "results", "decisions"))

    def figures(self) -> list[tuple[str, int]]:
        labels = {
            "rows": _("Rows read"),
            "patients": _("New patients"),
            "visits": _("New visits"),
            "results": _("New results"),
            "already_there": _("Rows already there"),
            "rejected": _("Rows refused"),
        }
        return [(label, self.counts[name]) for name, label in labels.items()]

    def to_json(self) -> str:
        return json.dumps(serialize_dataclass(self))

    @classmethod
    def from_json(cls, text: str) -> Outcome:
        return deserialize_dataclass(cls, json.loads(text))

    def rejected_table(self) -> Iterator[list[str]]:
        """The header, then each refused row as it came, with its reason. Once mended, it imports as it is."""
        kept = [place for place, header in enumerate(self.headers) if header not in REJECTION_COLUMNS]
        yield [*(self.headers[place] for place in kept), *REJECTION_COLUMNS]
        for row in self.rejected:
            yield [*(row.cells[place] for place in kept), str(row.line), row.text]

    def remarks(self) -> Iterator[str]:
        """What the counts alone would leave someone to wonder about."""
        for name, text in (
            ("known_patients", _("People who are already registered, and whose details stay as they are: %(count)s.")),
            (
                "namesakes",
                _(
                    "New patients with a namesake: %(count)s. A name with only an age, or with a birthday such as "
                    "1 January that may stand for the year, does not show them to be the same person, so they are "
                    "kept apart. Any who are the same can be merged from the list of likely duplicates."
                ),
            ),
            ("decisions", _("Diagnoses, orders, reviews and calls carried over: %(count)s.")),
            ("undated", _("Rows with no date in the file, which are dated the day of the import: %(count)s.")),
            ("live", _("Visits and results of the last 30 days, which count as today's work: %(count)s.")),
        ):
            if self.counts[name]:
                yield text % {"count": f"{self.counts[name]:,}"}
