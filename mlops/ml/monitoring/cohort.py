"""A clinic's screening episodes as columns."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlops.ml.metrics import Floats
from patients.clinical.flags import Band
from predictions.scoring.model import Cutoffs

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]
Texts = NDArray[np.str_]


class Route(IntEnum):
    """How an episode came to be offered the confirmatory test, or not."""

    FLAGGED = 0
    DRAWN = 1  # for the random check
    CHOSEN = 2  # tested by a doctor's or the patient's own choice
    NOT_OFFERED = 3
    HISTORY = 4  # entered after the event, so nobody knows who was offered a test


@dataclass(frozen=True)
class Cohort:
    """One row for each episode, oldest first."""

    day: Integers  # since 1970
    patient: Integers
    held_out: Mask  # no model is ever trained on these patients
    facility: Integers
    outreach: Mask
    sex: Texts
    age_band: Texts
    meter: Texts
    timing: Texts  # of the glucose; "none" without one
    inputs: dict[str, Floats]
    version: Integers
    risk: Floats  # as served; NaN where the score failed
    flagged: Mask  # as served, by the model or a rule
    rule_rank: Integers  # the least band that the rules allow
    route: Integers
    chance: Floats  # of being drawn; 0 where there was no draw
    outcome: Floats  # NaN for the untested, who are never counted as negative
    laboratory_glucose: Floats  # where it can be set against the meter's reading
    reviewed: Mask
    overridden: Mask
    seconds: Floats  # from saving to the score

    def __len__(self) -> int:
        return len(self.day)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Cohort:
        columns = {field.name: getattr(self, field.name)[rows] for field in fields(self) if field.name != "inputs"}
        return Cohort(inputs={name: values[rows] for name, values in self.inputs.items()}, **columns)

    def without_inputs(self) -> Cohort:
        """Each selection of rows is a copy, and once the rows are scored few figures need these."""
        return replace(self, inputs={})

    @property
    def month(self) -> Integers:
        return self.day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)

    @property
    def scored(self) -> Mask:
        return ~np.isnan(self.risk)

    @property
    def live(self) -> Mask:
        return np.asarray(self.scored & (self.route != Route.HISTORY))

    @property
    def tested(self) -> Mask:
        return ~np.isnan(self.outcome)

    @property
    def is_case(self) -> Mask:
        return np.asarray(self.outcome == 1)

    @property
    def checked(self) -> Mask:
        """Drawn at random, and tested."""
        return np.asarray(self.tested & (self.route == Route.DRAWN))

    @property
    def counts(self) -> dict[str, int]:
        marks = {"tested": self.tested, "cases": self.is_case, "checks": self.checked}
        return {"screened": len(self), **{name: int(rows.sum()) for name, rows in marks.items()}}

    def ranks(self, risk: Floats, cutoffs: Cutoffs) -> Integers:
        """The band that each would be given, after the rules."""
        return np.asarray(np.maximum(cutoffs.ranks(risk), self.rule_rank))

    def flags(self, risk: Floats, cutoffs: Cutoffs) -> Mask:
        return np.asarray(self.ranks(risk, cutoffs) == Band.HIGH.rank)

    def unseen(self, last_patient: int) -> Mask:
        """The rows that no training has used, if the latest knew patients up to this id."""
        return self.held_out | (self.patient > last_patient)
