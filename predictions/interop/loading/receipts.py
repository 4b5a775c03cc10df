"""What one patient's earlier Observations say of a new one: that it repeats, amends or withdraws them."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from patients.clinical import stored
from patients.models import Patient
from predictions.interop.models import ObservationReceipt as Receipt
from predictions.interop.models import keyed
from predictions.interop.reading.observations import AMENDED, WITHDRAWN, SentObservation


def receipt_for(sent: SentObservation, patient: Patient) -> Receipt:
    return Receipt(
        patient=patient,
        status=sent.status,
        stamp=sent.stamp,
        values=stored.to_json(sent.values),
        identity=keyed(sent.name, *sent.identity) if sent.identity else "",
        encounter=keyed(sent.encounter) if sent.encounter else "",
    )


class Receipts:
    """Twins have the same time and values. Versions have the same identity, and are listed oldest first."""

    def __init__(self, earlier: Iterable[Receipt]) -> None:
        self.new: list[Receipt] = []
        self._twins: defaultdict[tuple[str, str], list[Receipt]] = defaultdict(list)
        self._versions: defaultdict[str, list[Receipt]] = defaultdict(list)
        self._by_origin: defaultdict[UUID | None, list[Receipt]] = defaultdict(list)
        self._by_encounter: defaultdict[str, dict[UUID, None]] = defaultdict(dict)
        for receipt in earlier:
            self._index(receipt)

    def add(self, receipt: Receipt) -> None:
        self.new.append(receipt)
        self._index(receipt)

    def repeated_by(self, new: Receipt) -> Receipt | None:
        """The same again, or an older version of what has since been amended or withdrawn."""
        versions, twins = self._versions[new.identity], self._twins[_content(new)]
        if new.status in WITHDRAWN:
            return next((each for each in self._earlier(new)[-1:] if each.status in WITHDRAWN), None)
        if new.status in AMENDED:
            return next((each for each in twins if each.status in AMENDED and _may_be_one(each, new)), None)
        outranking = (*AMENDED, *WITHDRAWN, *(["final"] if new.status == "preliminary" else ()))
        for each in (each for each in versions if each.stamp == new.stamp):
            if each.status in outranking or (each.status, each.values) == (new.status, new.values):
                return each
        # A value that is entered again under a new identity, after the first was withdrawn, is meant.
        twin = next((each for each in twins if _may_be_one(each, new) or self._stands(each)), None)
        if twin and new.identity:
            new.origin = twin.origin
            self.add(new)
        return twin

    def replaced_by(self, new: Receipt) -> Receipt | None:
        """None, too, while another Observation stands for that value: a double entry is often the error."""
        last = next(reversed(self._earlier(new)), None)
        if not last or not (new.status in (*AMENDED, *WITHDRAWN) or last.status == "preliminary"):
            return None
        if new.status not in WITHDRAWN and _content(last) == _content(new):
            return None
        others = (each for each in self._twins[_content(last)] if not _may_be_one(each, last))
        return None if any(map(self._stands, others)) else last

    def brought(self, origin: UUID, key: str) -> bool:
        """Was this value of that visit sent, and not presumed?"""
        return any(key in receipt.values for receipt in self._by_origin[origin])

    def came_at_another_time(self, new: Receipt, origin: UUID) -> bool:
        stamps = {each.stamp for each in self._by_origin[origin] if each.values == new.values}
        return bool(stamps) and new.stamp not in stamps

    def origins_of_encounter(self, new: Receipt) -> Iterable[UUID]:
        return self._by_encounter[new.encounter]

    def _earlier(self, new: Receipt) -> list[Receipt]:
        return self._versions[new.identity] or [each for each in self._twins[_content(new)] if _may_be_one(each, new)]

    def _stands(self, receipt: Receipt) -> bool:
        later = (self._versions[receipt.identity] or [receipt])[-1]
        return later.status not in WITHDRAWN and (later.status not in AMENDED or _content(later) == _content(receipt))

    def _index(self, receipt: Receipt) -> None:
        self._twins[_content(receipt)].append(receipt)
        self._by_origin[receipt.origin].append(receipt)
        if receipt.identity:
            self._versions[receipt.identity].append(receipt)
        if receipt.encounter and receipt.origin:
            self._by_encounter[receipt.encounter][receipt.origin] = None


def _may_be_one(first: Receipt, second: Receipt) -> bool:
    return first.identity == second.identity or not (first.identity and second.identity)


def _content(receipt: Receipt) -> tuple[str, str]:
    return receipt.stamp, repr(sorted(receipt.values.items()))
