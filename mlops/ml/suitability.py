"""Whether a model could serve this clinic at all. Whether it should is for the gate and a person to say."""

from collections.abc import Sequence
from typing import Any

from mlops.ml.data import Action, Feature
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Section
from patients.clinical.text import gettext as _
from predictions.scoring import inputs


def is_recorded(measure: str) -> bool:
    """Whether registration and the vitals page can supply this input."""
    if measure not in inputs.INPUTS:
        return False
    return measure in ("age", "sex") or all(
        MEASURES[key].section != Section.OFF_PAGE for key in inputs.sources(measure)
    )


def input_blockers(features: Sequence[Feature], classes: int) -> list[str]:
    """The reasons that are known before training."""
    blockers = []
    if classes > 2:
        blockers.append(_("It tells %(count)d classes apart, and screening needs two.") % {"count": classes})
    if foreign := [feature.name for feature in features if not is_recorded(feature.measure)]:
        blockers.append(
            _("It uses columns that the clinic does not record: %(columns)s.") % {"columns": ", ".join(foreign)}
        )
    if not any(feature.measure == "glucose" for feature in features):  # it could never pass the gate's safety cases
        blockers.append(_("It uses no glucose, so a high one would not raise its risk."))
    if any(feature.timing.startswith("ogtt") for feature in features):
        blockers.append(_("Its glucose was taken after a 75 g drink, so it would understate the risk of any other."))
    return blockers


def activation_blockers(features: Sequence[Feature], report: dict[str, Any]) -> list[str]:
    """One sentence for each reason why the model cannot become a version."""
    blockers = input_blockers(features, len(report["classes"]))
    if leaks := [finding["column"] for finding in report["findings"] if finding["action"] == Action.PUT_BACK]:
        blockers.append(_("It uses columns that failed a leakage check: %(columns)s.") % {"columns": ", ".join(leaks)})
    if any(
        effect["measure"] == "glucose" and effect["risks"][-1] <= effect["risks"][0] for effect in report["effects"]
    ):
        blockers.append(_("Its risk does not rise with glucose. Check which value of the outcome means diabetes."))
    if not report["overall"]["auroc"]["low"] > 0.5:
        blockers.append(_("It cannot be shown to do better than chance."))
    return blockers
