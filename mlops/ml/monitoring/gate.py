"""May a candidate replace the active model? Both are judged on the same rows, which neither was trained on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from math import log
from typing import Any

import numpy as np

from clinic.serialization import declare_json_format, serialize_dataclass
from mlops.ml import intervals
from mlops.ml.intervals import Estimate, Z
from mlops.ml.metrics import Floats
from mlops.ml.monitoring import audit, estimates, sanity
from mlops.ml.monitoring.cohort import Cohort, Mask
from mlops.ml.monitoring.weights import trimmed, weights
from mlops.ml.suitability import is_recorded
from patients.clinical.text import gettext as _
from predictions.scoring.inputs import label
from predictions.scoring.model import Columns, Cutoffs

ENOUGH_CASES, ENOUGH_CHECKS, FEWEST_CASES = 100, 30, 10
CALIBRATED, SLOPES = (0.8, 1.25), (0.7, 1.4)
# Real losses: of sensitivity, and of net benefit as a share of the cases; of either in a subgroup; of AUROC.
LOSS, SUBGROUP_LOSS, AUROC_LOSS = 0.03, 0.05, 0.02
SUBGROUP_Z = 2.5  # there are many subgroups, and some would fail by chance
LATEST, MOSTLY_BLANK = 1000, 0.9


class Verdict(StrEnum):
    """Worst last."""

    PASSED = "passed"
    TOO_LITTLE = "too_little"
    FAILED = "failed"
    UNSAFE = "unsafe"


@declare_json_format("name", "verdict", "text", "is_remark", version=1)
@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    text: str
    is_remark: bool = False  # it passes, but the admin should read why


@dataclass(frozen=True)
class Scored:
    """A model's answers for a cohort and for the sanity set."""

    inputs: tuple[str, ...]
    cutoffs: Cutoffs
    risk: Floats
    sanity: Floats

    @classmethod
    def of(
        cls, cohort: Cohort, inputs: tuple[str, ...], cutoffs: Cutoffs, score: Callable[[Columns], Floats]
    ) -> Scored:
        made_up = sanity.columns(inputs)
        risks = score({name: np.r_[cohort.inputs[name], made_up[name]] for name in inputs})
        return cls(inputs, cutoffs, risks[: len(cohort)], risks[len(cohort) :])


def judge(
    cohort: Cohort, candidate: Scored, active: Scored, unseen: Mask, name_group: Callable[[str, Any], str]
) -> dict[str, Any]:
    """Band changes are counted on every scored row, as they need no labels."""
    before, after = (cohort.ranks(model.risk, model.cutoffs)[cohort.scored] for model in (active, candidate))
    rows = unseen & cohort.live
    trial = _Trial(
        cohort.without_inputs()[rows], candidate.risk[rows], active.risk[rows], candidate.cutoffs, active.cutoffs
    )
    checks = [
        _sanity(candidate),
        _fasting(candidate, active),
        _inputs(cohort[np.flatnonzero(cohort.live)[-LATEST:]], candidate, active),
        *(trial.evidence(), trial.calibration(), trial.ranking()),
        *(trial.sensitivity(), trial.net_benefit(), trial.subgroups(name_group)),
    ]
    return {
        "verdict": max((check.verdict for check in checks), key=list(Verdict).index),
        "checks": [serialize_dataclass(check) for check in checks],
        "keeps_bands": bool(
            (before == after).all()
            and (candidate.cutoffs.ranks(candidate.sanity) == active.cutoffs.ranks(active.sanity)).all()
        ),
        "bands": np.bincount(3 * before + after, minlength=9).reshape(3, 3).tolist(),
        "rows": trial.cohort.counts,
        "candidate": audit.accuracy(trial.cohort, trial.new, trial.new_flags),
        "active": audit.accuracy(trial.cohort, trial.old, trial.old_flags),
    }


def _sanity(model: Scored) -> Check:
    if "glucose" not in model.inputs:
        return Check("sanity", Verdict.UNSAFE, _("It does not use glucose, so a high one would not raise its risk."))
    if faults := sanity.faults(model.sanity, model.cutoffs):
        return Check("sanity", Verdict.UNSAFE, " ".join(faults))
    return Check(
        "sanity", Verdict.PASSED, _("A very high glucose is never low risk, and a healthy young person is not flagged.")
    )


def _fasting(candidate: Scored, active: Scored) -> Check:
    """The checks on real screenings cannot see this, since a rule flags these people under either model."""
    is_low, was_low = (model.sanity < model.cutoffs.medium for model in (candidate, active))
    if not (missed := sanity.fasting_miss(is_low)):
        return Check("fasting", Verdict.PASSED, _("A fasting glucose in the diabetes range is never low risk."))
    # Diabetes is so rare in the lean young that a sound model may give them under 1% at 126 mg/dL.
    worse = sanity.fasting_miss(is_low & ~was_low, but_for_the_lean=True)
    rule = _("A clinical rule flags them all the same, but the risk shown beside the flag is too low.")
    return Check("fasting", Verdict.FAILED if worse else Verdict.PASSED, f"{worse or missed} {rule}", not worse)


def _inputs(latest: Cohort, candidate: Scored, active: Scored) -> Check:
    def is_lacking(name: str) -> bool:
        if len(latest) < audit.FEWEST:
            return not is_recorded(name)
        return bool(np.isnan(latest.inputs[name]).mean() > MOSTLY_BLANK)

    if lacking := [label(name) for name in candidate.inputs if name not in active.inputs and is_lacking(name)]:
        text = _("It needs what this clinic seldom or never records: %(inputs)s.") % {"inputs": ", ".join(lacking)}
        return Check("inputs", Verdict.FAILED, text)
    return Check("inputs", Verdict.PASSED, _("It needs nothing new that this clinic does not record."))


class _Trial:
    """With too little data a check can still fail, where the harm is plain, but it cannot pass."""

    def __init__(self, cohort: Cohort, new: Floats, old: Floats, new_cutoffs: Cutoffs, old_cutoffs: Cutoffs) -> None:
        self.cohort, self.new, self.old, self.counts = cohort, new, old, cohort.counts
        self.new_flags, self.old_flags = cohort.flags(new, new_cutoffs), cohort.flags(old, old_cutoffs)
        self.change = self.new_flags.astype(float) - self.old_flags
        self.weight = weights(cohort)
        self.likely = old * (self.weight @ cohort.is_case) / (old.sum() or 1)  # the old risks, at this clinic's level
        self.test_cost = old_cutoffs.high / (1 - old_cutoffs.high)  # in cases, as the clinic's threshold values it
        self.is_enough = self.counts["cases"] >= ENOUGH_CASES and self.counts["checks"] >= ENOUGH_CHECKS
        self.is_any = self.counts["cases"] >= FEWEST_CASES

    def evidence(self) -> Check:
        text = _(
            "Patients that neither model was trained on give %(cases)d confirmed cases and %(checks)d random-check "
            "results. A firm answer needs %(enough_cases)d and %(enough_checks)d."
        ) % (self.counts | {"enough_cases": ENOUGH_CASES, "enough_checks": ENOUGH_CHECKS})
        return Check("evidence", Verdict.PASSED if self.is_enough else Verdict.TOO_LITTLE, text)

    def calibration(self) -> Check:
        tested = self.cohort.tested
        labels, weight = self.cohort.outcome[tested], trimmed(self.cohort)[tested]
        new, old = (intervals.expected_over_observed(labels, risk[tested], weight) for risk in (self.new, self.old))
        if not (self.is_any and new and old):
            return _too_few("calibration")
        slope, old_slope = (intervals.calibration_slope(labels, risk[tested], weight) for risk in (self.new, self.old))
        text = _("Among the tested it predicts %(new).0f cases for every 100 found; the active model, %(old).0f.")
        text %= {"new": 100 * new.value, "old": 100 * old.value}
        is_off = not CALIBRATED[0] <= new.value <= CALIBRATED[1] and abs(log(new.value)) > abs(log(old.value)) + 1e-6
        if is_off and (self.is_enough or _is_outside(new, CALIBRATED)):
            return Check("calibration", Verdict.FAILED, text)
        if (
            slope
            and _is_outside(slope, SLOPES)
            and not (old_slope and abs(old_slope.value - 1) >= abs(slope.value - 1) - 1e-6)
        ):
            spread = _("Its risks are too extreme.") if slope.value < 1 else _("Its risks lie too close together.")
            return Check("calibration", Verdict.FAILED, f"{text} {spread}")
        return Check("calibration", Verdict.PASSED if self.is_enough else Verdict.TOO_LITTLE, text)

    def ranking(self) -> Check:
        tested = self.cohort.tested
        if not self.is_any:
            return _too_few("ranking")
        gain = intervals.auroc_difference(
            self.cohort.outcome[tested], self.new[tested], self.old[tested], trimmed(self.cohort)[tested]
        )
        if not gain:
            return _too_few("ranking")
        text = _("Its AUROC differs from the active model's by %(gain)+.3f.") % {"gain": round(gain.value, 3) + 0.0}
        return Check("ranking", self._verdict(gain.value, gain.high, AUROC_LOSS), text)

    def sensitivity(self) -> Check:
        if not self.is_any:
            return _too_few("sensitivity")
        gain, _benefit, error = self._gains(np.ones(len(self.cohort), bool))
        more = _("Of every 100 cases it would flag %(count)d more than the active model.")
        text = more if gain >= 0 else _("Of every 100 cases it would flag %(count)d fewer than the active model.")
        return Check("sensitivity", self._verdict(gain, gain + Z * error, LOSS), self._text(text, gain))

    def net_benefit(self) -> Check:
        if not self.is_any:
            return _too_few("net_benefit")
        _gain, benefit, error = self._gains(np.ones(len(self.cohort), bool))
        more = _("Setting cases found against needless tests, it gains as much as %(count)d cases in 100.")
        less = _("Setting cases found against needless tests, it loses as much as %(count)d cases in 100.")
        text = more if benefit >= 0 else less
        return Check("net_benefit", self._verdict(benefit, benefit + Z * error, LOSS), self._text(text, benefit))

    def subgroups(self, name_group: Callable[[str, Any], str]) -> Check:
        if not self.is_any:
            return _too_few("subgroups")
        if harmed := [name_group(by, group) for by, group in self._harmed()]:
            return Check(
                "subgroups", Verdict.FAILED, _("It does clearly worse for: %(groups)s.") % {"groups": "; ".join(harmed)}
            )
        text = _("No sex, age band or facility is shown to do worse.")
        return Check("subgroups", Verdict.PASSED if self.is_enough else Verdict.TOO_LITTLE, text)

    def _harmed(self) -> Iterator[tuple[str, Any]]:
        for by, column in audit.subgroup_columns(self.cohort):
            for group in np.unique(column).tolist():
                if self.cohort.is_case[column == group].any():
                    *gains, error = self._gains(column == group)
                    if min(gains) < -SUBGROUP_LOSS and min(gains) + SUBGROUP_Z * error < 0:
                        yield by, group

    def _gains(self, rows: Mask) -> tuple[float, float, float]:
        """In sensitivity and in net benefit, and their standard error, as shares of the cases in `rows`."""
        change, cases = self.change * rows, self.weight @ (self.cohort.is_case & rows)
        gained, error = estimates.cases_gained(self.cohort, self.weight, self.likely, change)
        benefit = gained - self.test_cost * (change.sum() - gained)
        return float(gained / cases), float(benefit / cases), float(error / cases)

    def _verdict(self, gain: float, at_best: float, real_loss: float) -> Verdict:
        if gain < -real_loss:
            return Verdict.FAILED if at_best < 0 else Verdict.TOO_LITTLE
        return Verdict.PASSED if self.is_enough else Verdict.TOO_LITTLE

    def _text(self, text: str, gain: float) -> str:
        return (
            text % {"count": round(100 * abs(gain))}
            if self.change.any()
            else _("It flags the same people as the active model.")
        )


def _is_outside(estimate: Estimate, limits: tuple[float, float]) -> bool:
    return estimate.high < limits[0] or estimate.low > limits[1]


def _too_few(name: str) -> Check:
    return Check(name, Verdict.TOO_LITTLE, _("There are too few confirmed cases to measure it."))
