"""What every kind of stored model offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinic.serialization import declare_json_format
from patients.clinical.flags import Band
from patients.clinical.text import gettext as _
from predictions.scoring.stored import InvalidModel

Floats = NDArray[np.float64]
Columns = Mapping[str, Floats]  # by input name, all of one length; NaN is a blank
Card = dict[str, Any]  # its keys are listed in docs/models.md
BANDS = tuple(Band)  # by rank


@declare_json_format("medium", "high", version=1)
@dataclass(frozen=True)
class Cutoffs:
    """The risks from which the medium and the high band start."""

    medium: float = 0.01
    high: float = 0.03

    def __post_init__(self) -> None:
        if not 0 < self.medium <= self.high < 1:
            raise InvalidModel(_("The cut-offs must lie between 0 and 1, with medium no greater than high."))

    def ranks(self, risk: Any) -> Any:
        """The rank of the band, for one risk or an array of them."""
        return 1 * (risk >= self.medium) + 1 * (risk >= self.high)

    def band(self, risk: float) -> Band:
        return BANDS[int(self.ranks(risk))]


@dataclass(frozen=True)
class Scores:
    """For each row, the baseline and the contributions add up to the log-odds of the risk."""

    risk: Floats
    baseline: Floats
    contributions: dict[str, Floats]


@dataclass(frozen=True)
class Score:
    risk: float
    baseline: float
    contributions: dict[str, float]


class Model(ABC):
    inputs: tuple[str, ...]
    cutoffs: Cutoffs
    card: Card

    @abstractmethod
    def score_columns(self, columns: Columns) -> Scores:
        """`columns` holds every name in `inputs`."""

    def score_rows(self, rows: Sequence[Mapping[str, float]]) -> list[Score]:
        """An input that is absent or NaN is a blank."""
        if not rows:
            return []
        scores = self.score_columns(
            {name: np.array([row.get(name, math.nan) for row in rows], float) for name in self.inputs}
        )
        return [
            Score(
                float(risk),
                float(scores.baseline[at]),
                {name: float(sizes[at]) for name, sizes in scores.contributions.items()},
            )
            for at, risk in enumerate(scores.risk)
        ]

    def score_row(self, row: Mapping[str, float]) -> Score:
        return self.score_rows([row])[0]
