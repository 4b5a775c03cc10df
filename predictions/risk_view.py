"""One risk, ready for `predictions/parts/risk.html`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.clinical.flags import Band, Flag, highest
from patients.clinical.measure import Observations
from patients.clinical.questionnaires import AdaScore, FindriscScore, ada_risk_test, findrisc
from predictions.care.state import Screened
from predictions.models import ModelVersion, Screening
from predictions.scoring.assess import Assessment, NotScored, Reason, describe_reason

MAIN_REASONS = 5
_SMALLEST_FULL_BAR = 1.0  # log-odds, so that a weak reason never fills the chart


class Bar(NamedTuple):
    text: str
    raises: bool
    start: int  # of 100, where 50 is no effect
    width: int


@dataclass
class RiskView:
    observations: Observations
    flags: list[Flag]
    status: str = Screening.Status.DONE
    version: ModelVersion | None = None
    not_scored: NotScored | None = None
    risk: float | None = None
    model_band: Band | None = None
    reasons: tuple[Reason, ...] = ()
    missing_keys: tuple[str, ...] = ()
    override: Band | None = None  # a doctor's

    @classmethod
    def of_visit(cls, screened: Screened) -> RiskView:
        if not (screened.screening and screened.is_done):
            return cls(screened.observations, screened.flags, screened.status, override=screened.override)
        screening = screened.screening
        return cls(
            screened.observations,
            screened.flags,
            version=cast(ModelVersion, SimpleLazyObject(lambda: screening.version)),  # a table row needs none
            not_scored=NotScored(screening.not_scored) if screening.not_scored else None,
            risk=screening.risk,
            model_band=screened.model_band,
            reasons=tuple(Reason(*reason) for reason in screening.reasons),
            missing_keys=tuple(screening.missing),
            override=screened.override,
        )

    @classmethod
    def of_assessment(cls, found: Assessment, observations: Observations, version: ModelVersion) -> RiskView:
        return cls(
            observations,
            found.flags,
            version=version,
            not_scored=found.not_scored,
            risk=found.risk,
            model_band=found.model_band,
            reasons=tuple(found.reasons),
            missing_keys=tuple(found.missing),
        )

    @property
    def band(self) -> Band | None:
        return self.override or highest([self.model_band, *(flag.band for flag in self.flags)])

    @property
    def shows_number(self) -> bool:
        """A small number beside a band that a rule or a doctor raised would only reassure."""
        return self.risk is not None and self.band == self.model_band

    @property
    def is_provisional(self) -> bool:
        return self.risk is not None and "glucose" not in self.observations

    @property
    def percent(self) -> str:
        return shown_percent(self.risk or 0)

    @property
    def odds(self) -> str:
        return in_words(self.risk or 0)

    @property
    def missing(self) -> list[str]:
        return [MEASURES[key].name for key in self.missing_keys]

    @cached_property
    def bars(self) -> list[Bar]:
        main = self.reasons[:MAIN_REASONS]
        scale = max([_SMALLEST_FULL_BAR, *(abs(size) for _key, size in main)])
        widths = [max(1, round(50 * abs(size) / scale)) for _key, size in main]
        return [
            Bar(describe_reason(key, size, self.observations), size > 0, 50 if size > 0 else 50 - width, width)
            for (key, size), width in zip(main, widths, strict=True)
        ]

    @cached_property
    def ada(self) -> AdaScore | None:
        return None if self.not_scored else ada_risk_test(self.observations)

    @cached_property
    def findrisc(self) -> FindriscScore | None:
        return None if self.not_scored else findrisc(self.observations)


def shown_percent(risk: float) -> str:
    """Rounded down, so that a medium 2.96% is not shown as the 3% from which high starts."""
    if risk < 0.001:
        return "<0.1%"
    return f"{math.floor(risk * 1000) / 10:.1f}%" if risk < 0.1 else f"{min(99, math.floor(risk * 100))}%"


def in_words(risk: float) -> str:
    if risk < 0.001:
        return _("fewer than 1 in 1,000")
    if risk >= 0.95:
        return _("more than 9 in 10")
    if risk >= 0.55:
        return _("about %(count)d in 10") % {"count": round(risk * 10)}
    return _("about 1 in %(count)s") % {"count": f"{round(float(f'{1 / risk:.2g}')):,}"}
