"""Make a candidate from the clinic's own labels. Nothing here activates one."""

import hashlib
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from mlops.governance.models import Label, Retraining
from mlops.governance.services import cohorts, gating, serving
from mlops.ml.child import run_in_child
from mlops.ml.metrics import Floats
from mlops.ml.monitoring import audit, retraining
from mlops.ml.monitoring.cohort import Cohort, Route
from mlops.ml.stored import library_versions
from predictions.models import ModelVersion
from predictions.scoring.model import Card, Cutoffs
from predictions.services import versions

NEW_CASES = 50  # since the last retraining, for another to start by itself
SEED = 0
_ALWAYS_OFFERED = ("age", "sex", "bmi", "glucose", "fasting")


def is_due() -> bool:
    last = Retraining.objects.exclude(candidate=None).first()
    return _cases_ever() - (last.cases if last else 0) >= NEW_CASES


def retrain(*, by: User | None, progress: serving.Progress = serving.unwatched, job: UUID | None = None) -> Retraining:
    """A refit where the labels bear one and the gate passes it; otherwise a recalibration."""
    progress(0.05, _("Reading the screenings"))
    active = versions.active_version()
    model = versions.load(active)
    inputs = list(dict.fromkeys([*model.inputs, *_ALWAYS_OFFERED]))
    cohort = cohorts.trusted(cohorts.load(inputs))
    cohort = cohort[cohort.live]
    learning = cohort[retraining.training_rows(cohort)]
    done = Retraining(by=by, job_uuid=job, cases=_cases_ever())
    if not retraining.can_recalibrate(learning.counts):
        done.message = what_is_needed(learning.counts)
    else:
        risk = serving.scored(cohort, model, progress).risk
        if retraining.can_refit(learning.counts):
            done.candidate = _refitted(by, active, cohort, risk, inputs, progress)
        if not done.candidate or gating.run_gate(done.candidate, progress).needs_override:
            done.candidate = _recalibrated(by, active, cohort, risk, progress)
            gating.run_gate(done.candidate, progress)
    done.save()
    return done


def what_is_needed(counts: dict[str, int]) -> str:
    return _(
        "Retraining needs %(least)d confirmed cases, and as many results without diabetes, among the half of the "
        "patients that it may learn from. So far they have %(cases)d cases in %(tested)d results."
    ) % (counts | {"least": retraining.RECALIBRATE_FROM})


def _recalibrated(
    by: User | None, active: ModelVersion, cohort: Cohort, risk: Floats, progress: serving.Progress
) -> ModelVersion:
    progress(0.4, _("Recalibrating"))
    rows = retraining.training_rows(cohort)
    line = retraining.recalibration(cohort[rows], risk[rows])
    cutoffs = line.moved(serving.cutoffs_of(active))
    name = _("%(family)s, recalibrated %(date)s") % {"family": serving.family(active), "date": _today()}
    limits = [
        _("Only the level of its risks was learnt here. Its ranking of people is that of %(parent)s.")
        % {"parent": active}
    ]
    card = _card(name, cohort, line(risk), cutoffs, limits) | {"credit": active.card.get("credit", "")}
    recipe = {"name": "recalibration", "intercept": line.intercept, "slope": line.slope}
    origin = ModelVersion.Origin.RECALIBRATED
    return serving.add_adjusted(
        by=by,
        parent=active,
        line=line,
        cutoffs=cutoffs,
        card=card,
        origin=origin,
        **_provenance(cohort, active, recipe),
    )


def _refitted(
    by: User | None, active: ModelVersion, cohort: Cohort, old: Floats, inputs: list[str], progress: serving.Progress
) -> ModelVersion:
    rows = retraining.training_rows(cohort)
    recorded = [name for name in inputs if not np.isnan(cohort.inputs[name][rows & cohort.tested]).all()]
    model = run_in_child("mlops.ml.monitoring.work:refit", cohort[rows], recorded, SEED, progress=progress)
    risk = model.score_columns(cohort.inputs).risk
    cutoffs = retraining.matching_cutoffs(risk[rows], old[rows], serving.cutoffs_of(active))
    name = _("Own model of %(date)s") % {"date": _today()}
    card = _card(name, cohort, risk, cutoffs, [_("Few people at low risk are tested, so it knows least about them.")])
    return versions.add_version(
        by=by,
        model=model.with_cutoffs(cutoffs).with_card(card),
        name=name,
        origin=ModelVersion.Origin.REFITTED,
        parent=active,
        provenance=_provenance(cohort, active, {"name": "additive"}) | {"seed": SEED},
    )


def _provenance(cohort: Cohort, active: ModelVersion, recipe: dict[str, Any]) -> dict[str, Any]:
    used = cohort[retraining.training_rows(cohort) & cohort.tested]
    table = np.column_stack([used.outcome, *(used.inputs[name] for name in sorted(used.inputs))])
    period = [cohorts.date_of(int(day)).isoformat() for day in (used.day[0], used.day[-1])]
    return {
        "care": used.counts | {"from": period[0], "to": period[1]},
        "data_sha256": hashlib.sha256(table.tobytes()).hexdigest(),
        "recipe": recipe,
        "libraries": library_versions(),
        "last_patient": max(int(cohort.patient.max()), serving.last_patient(active)),
    }


def _card(name: str, cohort: Cohort, risk: Floats, cutoffs: Cutoffs, limits: list[str]) -> Card:
    learnt, held_out = cohort[retraining.training_rows(cohort)].counts, cohort[cohort.held_out]
    found = audit.accuracy(held_out, risk[cohort.held_out], risk[cohort.held_out] >= cutoffs.high)
    shown = {
        "auroc": "auroc",
        "expected_over_observed": "expected_over_observed",
        "cases_in_high": "sensitivity",
        "people_in_high": "flagged",
    }
    figures = {key: found[figure].get("value") for key, figure in shown.items()}
    figures |= {f"auroc_{side}": found["auroc"].get(side) for side in ("low", "high")}
    return {
        "name": name,
        "training": uuid4().hex,  # tells this clinic's own model if it comes back as a file
        "outcome": _("a diabetes-range result on the first confirmatory test"),
        "population": _("adults with no known diabetes who were screened and tested at the clinic that made it"),
        "limits": [
            *limits,
            _("A score is a reason to test, never a diagnosis. It does not apply to children or in pregnancy."),
        ],
        "rows": learnt["tested"],
        "cases": learnt["cases"],
        "validation": _(
            "Measured on the half of the patients that it did not learn from, weighted by the chance of a test"
        ),
        "metrics": {"everyone": {"n": len(held_out), "cases": held_out.counts["cases"], **figures}},
    }


def _today() -> str:
    return date_format(timezone.localdate(), "j M Y")


def _cases_ever() -> int:
    return Label.objects.filter(outcome=True).exclude(route=Route.HISTORY).count()
