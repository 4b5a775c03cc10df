"""Made-up clinics whose truth is known."""

from dataclasses import fields
from datetime import UTC, date, datetime, time

import numpy as np
from django.utils import timezone

from mlops.governance.models import Label
from mlops.governance.services.cohorts import date_of, day_of
from mlops.ml.metrics import expit, logit
from mlops.ml.monitoring.cohort import Cohort, Route
from patients.models import Patient
from predictions.scoring.starters import load_starter
from predictions.services.versions import active_version

MODEL = load_starter("nhanes")


def today():
    return day_of(timezone.localdate())


def made_up(size, *, seed=0, odds=1.0, chance=0.05, attendance=0.8, days=365):
    """The cohort and the truth. The starter is right about it, but for `odds`: a factor, or a function."""
    dice = np.random.default_rng(seed)
    bmi, age, fasting = dice.normal(28, 5, size), dice.uniform(20, 80, size).round(), dice.random(size) < 0.6
    inputs = {name: np.full(size, np.nan) for name in MODEL.inputs} | {
        "age": age,
        "sex": 1.0 * (dice.random(size) < 0.5),
        "bmi": bmi,
        "systolic": dice.normal(125, 15, size).round(),
        "hypertension": 1.0 * (dice.random(size) < 0.3),
        "fasting": 1.0 * fasting,
        "glucose": (dice.normal(94, 10, size) + (dice.random(size) < 0.08) * dice.exponential(45, size)).round(),
    }
    risk = MODEL.score_columns(inputs).risk
    truth = dice.random(size) < expit(logit(risk) + np.log(odds(inputs) if callable(odds) else odds))
    flagged = risk >= MODEL.cutoffs.high
    drawn = ~flagged & (dice.random(size) < chance)
    tested = (flagged | drawn) & (dice.random(size) < attendance)
    cohort = Cohort(
        day=today() - (np.arange(size)[::-1] * days) // size,
        patient=np.arange(1, size + 1),
        held_out=dice.random(size) < 0.5,
        facility=np.ones(size, int),
        outreach=np.zeros(size, bool),
        sex=np.where(inputs["sex"] == 1, "male", "female"),
        age_band=np.where(age < 45, "30-44", "60+"),
        meter=dice.choice(["Meter A", "Meter B"], size),
        timing=np.where(fasting, "fasting", "random"),
        inputs=inputs,
        version=np.ones(size, int),
        risk=risk,
        flagged=flagged,
        rule_rank=np.zeros(size, int),
        route=np.select([flagged, drawn], [Route.FLAGGED, Route.DRAWN], Route.NOT_OFFERED),
        chance=np.where(flagged, 0, chance),
        outcome=np.where(tested, truth, np.nan),
        laboratory_glucose=np.where(tested & fasting, inputs["glucose"] * dice.normal(1, 0.06, size), np.nan),
        reviewed=flagged.copy(),
        overridden=np.zeros(size, bool),
        seconds=np.full(size, 0.2),
    )
    return cohort, truth


def read_high(cohort, readings=300, factor=1.2):
    cohort.inputs["glucose"][np.flatnonzero(cohort.meter == "Meter B")[-readings:]] *= factor
    return cohort


def store(cohort, facility):
    """Straight into the label table: thousands of patients would be slow to screen."""
    first = Patient.objects.count()
    patients = Patient.objects.bulk_create(
        Patient(number=str(first + at), facility=facility, name="", sex="female", birth_date=date(1970, 1, 1))
        for at in range(len(cohort))
    )
    own = ("day", "patient", "facility", "version", "inputs")
    columns = {field.name: getattr(cohort, field.name).tolist() for field in fields(cohort) if field.name not in own}
    inputs, version = {name: values.tolist() for name, values in cohort.inputs.items()}, active_version()

    def known(table, at):
        return {name: values[at] for name, values in table.items() if values[at] == values[at]}

    Label.objects.bulk_create(
        Label(
            patient=patient,
            facility=facility,
            version=version,
            date=date_of(day),
            taken_at=datetime.combine(date_of(day), time(), UTC),
            inputs=known(inputs, at),
            **known(columns, at),
        )
        for at, (patient, day) in enumerate(zip(patients, cohort.day.tolist(), strict=True))
    )
