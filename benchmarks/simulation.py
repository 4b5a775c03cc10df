"""Run the audit, drift alerts, retraining and gate on simulated clinics: python -m benchmarks.simulation

It measures statistics, not speed, and the same seed gives the same figures. They stand in docs/governance.md.
The clinic, in simulation_clinic.py, draws on $DIASCREEN_TEST_DATA/nhanes.csv; all else is the product's own code.
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulation_clinic import FIRST_DAY, Clinic, as_known_on
from mlops.ml import intervals, metrics
from mlops.ml.additive import AdditiveClassifier
from mlops.ml.monitoring import audit, drift, gate, meters, retraining
from mlops.ml.monitoring.adjusted import adjusted
from mlops.ml.monitoring.cohort import Cohort
from predictions.scoring.model import Model

A_YEAR, EVERYONE = 5000, 500_000  # screenings; the second is enough to stand for the truth


def audit_coverage(clinic: Clinic, seeds: range) -> None:
    world = clinic.replay(seeds.stop, EVERYONE, years=20)
    truth = {
        "sensitivity": world.cohort.flagged[world.truth].mean(),
        "ppv": world.truth[world.cohort.flagged].mean(),
        "auroc": metrics.auroc(world.truth, world.cohort.risk),
        "expected_over_observed": metrics.expected_over_observed(world.truth, world.cohort.risk),
    }
    for size in (1000, 20_000):
        limits = {name: [] for name in (*truth, "unweighted")}
        for seed in seeds:
            cohort = clinic.replay(seed, size, years=max(1, size / A_YEAR)).cohort
            found = audit.figures(cohort)
            plain = intervals.proportion(cohort.flagged[cohort.is_case].mean(), cohort.is_case.sum())
            found["unweighted"] = {"low": plain.low, "high": plain.high}
            for name, own in limits.items():
                own.append([found[name].get(side, np.nan) for side in ("low", "high")])
        for name, own in limits.items():
            (low, high), true = np.array(own).T, truth.get(name, truth["sensitivity"])
            covered = ((low <= true) & (true <= high)).mean()
            print(
                f"{size:,} screenings, {name}: truth {true:.3f}, covered in {covered:.1%}"
                f" of runs (no interval in {np.isnan(low).mean():.1%}), mean width {np.nanmean(high - low):.2f}"
            )


def daily_alerts(clinic: Clinic, cohort: Cohort, from_day: float) -> Iterator[tuple[int, drift.Change]]:
    for today in np.unique(cohort.day[cohort.day >= from_day]).tolist():
        known = as_known_on(cohort, today)
        found = drift.changes(known, clinic.model.inputs, today) + meters.against_laboratory(known, today)
        yield from ((today, alert) for alert in drift.alerts(found))


def faulty_meter(clinic: Clinic, seeds: range) -> None:
    readings = []
    for seed in seeds:
        start = (26 + seed % 27) / 52  # after six to twelve months
        cohort, day = (
            clinic.replay(seed, round(1.5 * A_YEAR), 1.5, fault_from=start).cohort,
            FIRST_DAY + round(364 * start),
        )
        named = (
            today
            for today, alert in daily_alerts(clinic, cohort, day)
            if alert.place.meter == "Meter B" and alert.size > 0
        )
        caught = next(named, None)
        faulty = (cohort.meter == "Meter B") & (cohort.day >= day)
        readings.append((faulty & (cohort.day <= caught)).sum() if caught else np.inf)
    print(
        f"A meter 15% high: named within 400 of its readings in {(np.array(readings) <= 400).mean():.1%} of runs,"
        f" median {np.median(readings):.0f}, most {max(readings):.0f}"
    )


def false_alerts(clinic: Clinic, seeds: range) -> None:
    causes = Counter()
    for seed in seeds:
        before = seed % 3 / 2  # the year begins with none, half a year or a year of history
        cohort = clinic.replay(seed, round((1 + before) * A_YEAR), 1 + before).cohort
        for _today, alert in daily_alerts(clinic, cohort, FIRST_DAY + 364 * before):
            causes[f"{alert.place.setting} {alert.measure} {alert.kind}"] += 1
            break
    print(f"No fault, checked each working day: an alert in {causes.total() / len(seeds):.1%} of years {dict(causes)}")


def judged(clinic: Clinic, cohort: Cohort, candidate: Model, unseen: np.ndarray) -> dict:
    new, old = (
        gate.Scored.of(
            cohort, model.inputs, model.cutoffs, lambda columns, model=model: model.score_columns(columns).risk
        )
        for model in (candidate, clinic.model)
    )
    return gate.judge(cohort, new, old, unseen, lambda by, group: str(group))


def higher_prevalence(clinic: Clinic, seeds: range) -> None:
    world, model = clinic.replay(seeds.stop, EVERYONE, years=20, prevalence=3), clinic.model
    verdicts, ratios, refits = [], [], 0
    for seed in seeds:
        cohort = clinic.replay(seed, A_YEAR, prevalence=3).cohort
        learning = cohort[retraining.training_rows(cohort)]
        refits += retraining.can_refit(learning.counts)
        line = retraining.recalibration(learning, learning.risk)
        report = judged(clinic, cohort, adjusted(model, line, line.moved(model.cutoffs), {}), cohort.held_out)
        verdicts.append(str(report["verdict"]))
        ratios.append(metrics.expected_over_observed(world.truth, line(world.cohort.risk)))
    close, passed = np.abs(np.array(ratios) - 1) <= 0.15, np.array(verdicts) == gate.Verdict.PASSED
    print(
        f"Three times the prevalence (true E/O {metrics.expected_over_observed(world.truth, world.cohort.risk):.2f}):"
        f" passed with a true E/O within 15% in {(close & passed).mean():.1%} of runs,"
        f" median {np.median(ratios):.2f}; verdicts {dict(Counter(verdicts))}; {refits} could have refitted"
    )


def bad_models(clinic: Clinic, seeds: range) -> None:
    table, verdicts = pd.DataFrame(clinic.inputs), {}
    for seed in seeds[:10]:
        dice = np.random.default_rng(seed)
        rows = dice.choice(len(table), 8000, replace=False)
        own, labels = table.iloc[rows], clinic.labels[rows]
        for name, (inputs, outcome) in {
            "Shuffled labels": (own, dice.permutation(labels)),
            "Glucose learnt in mmol/L": (own.assign(glucose=own["glucose"] / 18.016), labels),
            "Glucose learnt 18 times too high": (own.assign(glucose=own["glucose"] * 18.016), labels),
            "Control, trained properly": (own, labels),
        }.items():
            cohort = clinic.replay(seed, A_YEAR).cohort
            model = AdditiveClassifier(seed).fit(inputs, outcome).to_model()
            verdicts.setdefault(name, Counter())[str(judged(clinic, cohort, model, cohort.live)["verdict"])] += 1
    for name, counts in verdicts.items():
        print(f"{name}: {dict(counts)}")


PARTS = {part.__name__: part for part in (audit_coverage, faulty_meter, false_alerts, higher_prevalence, bad_models)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--quick", dest="runs", action="store_const", const=2, help="two runs")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    clinic = Clinic(Path(os.environ["DIASCREEN_TEST_DATA"], "nhanes.csv"))
    for name in arguments.only or PARTS:
        PARTS[name](clinic, range(arguments.seed, arguments.seed + arguments.runs))


if __name__ == "__main__":
    main()
