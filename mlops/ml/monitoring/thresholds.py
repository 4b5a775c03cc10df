"""What each band threshold would cost in tests and in missed cases."""

from typing import Any

from mlops.ml.metrics import Floats
from mlops.ml.monitoring import retraining
from mlops.ml.monitoring.cohort import Cohort
from predictions.scoring.model import Cutoffs

STEPS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5)
FEWEST_SCREENED = 50


def choices(current: Cutoffs) -> list[float]:
    own = {current.medium, current.high}
    return sorted(own | {step for step in STEPS if all(abs(step - cutoff) > 0.06 * step for cutoff in own)})


def trade_off(cohort: Cohort, risk: Floats, current: Cutoffs) -> dict[str, Any]:
    """Per 1,000 screened. Missed cases are the summed risks of the unflagged, since a count would mostly be 0."""
    cohort, risk = cohort[cohort.live], risk[cohort.live]
    if len(cohort) < FEWEST_SCREENED:
        return {"rows": []}
    is_local = retraining.can_recalibrate(cohort.counts)
    likely = retraining.recalibration(cohort, risk)(risk) if is_local else risk
    rows = []
    for threshold in choices(current):
        flagged = cohort.flags(risk, Cutoffs(threshold, threshold))
        rows.append(
            {
                "threshold": threshold,
                "tests": 1000 * float(flagged.mean()),
                "missed": 1000 * float((likely * ~flagged).mean()),
                "confirmed_missed": int((cohort.is_case & ~flagged).sum()),
            }
        )
    return {"rows": rows, "is_local": is_local, **cohort.counts}
