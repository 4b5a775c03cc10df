"""NHANES rows replayed as a clinic, in which only some people are tested and the truth is known for all."""

from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from mlops.ml import starters
from mlops.ml.monitoring.cohort import Cohort, Route
from patients.clinical.flags import Band, flags, highest
from patients.clinical.measure import Quantity
from predictions.scoring.starters import load_starter

WORKING_DAYS, FIRST_DAY = 260, 20_000
OUTREACH_DAYS, OUTREACH_CROWD = 0.1, 3  # one day in ten, with three times the people
SITE_AGE_SPREAD = 6  # years, between the mean ages at outreach sites
STOCK_OUTS, LONGEST_STOCK_OUT = 6, 7  # in a year; in working days
METERS = np.array(["Meter A", "Meter B", "Meter C"])  # C goes on outreach
METER_NOISE, MONTHLY_VARIATION, LABORATORY_NOISE = 0.07, 0.02, 0.04
CHANCE = 0.05
# Of those offered a test. Outreach and men multiply it by 0.7 and 0.85.
ATTENDANCE = {"by rule": 0.9, "by model": 0.75, "at random": 0.6}
CHOSEN = {"cases": 0.12, "others": 0.02}  # of the unflagged: a doctor sees what the model does not


@dataclass(frozen=True)
class Replay:
    cohort: Cohort
    truth: np.ndarray


class Clinic:
    def __init__(self, nhanes: Path) -> None:
        starter = starters.STARTERS["nhanes"]
        people = starters.cohort_of(starter, starters.read_table(nhanes))
        self.inputs = {name: people.inputs[name].to_numpy() for name in starter.inputs}
        self.labels, self.model = people.labels, load_starter("nhanes")
        self.age_band = np.array(["18-29", "30-44", "45-59", "60+"])[np.digitize(self.inputs["age"], (30, 45, 60))]
        self.rule_rank = np.array(
            [[_rule_rank(value, timing) for value in range(601)] for timing in ("random", "fasting")]
        )

    def replay(
        self, seed: int, screenings: int, years: float = 1, prevalence: float = 1, fault_from: float = np.inf
    ) -> Replay:
        """`prevalence` multiplies NHANES's. From the year `fault_from`, Meter B reads 15% high."""
        dice, days = np.random.default_rng(seed), round(WORKING_DAYS * years)
        is_outreach = dice.random(days) < OUTREACH_DAYS
        crowd = np.where(is_outreach, OUTREACH_CROWD, 1) * dice.gamma(8, size=days)
        working_day = np.sort(dice.choice(days, screenings, p=crowd / crowd.sum()))
        day, outreach = FIRST_DAY + working_day // 5 * 7 + working_day % 5, is_outreach[working_day]
        who = self._draw_people(dice, working_day, outreach, prevalence)
        inputs, truth = {name: values[who] for name, values in self.inputs.items()}, self.labels[who] == 1

        no_strips = np.zeros(days, bool)
        for start in dice.integers(days, size=dice.poisson(STOCK_OUTS * years)):
            no_strips[start : start + dice.integers(1, LONGEST_STOCK_OUT + 1)] = True
        meter, month = np.where(outreach, 2, dice.integers(2, size=screenings)), (day - FIRST_DAY) * 12 // 365
        error = dice.normal(1, MONTHLY_VARIATION, (len(METERS), month.max() + 1))[meter, month]
        error *= np.where((meter == 1) & (working_day >= fault_from * WORKING_DAYS), 1.15, 1)
        serum = inputs["glucose"]
        reading = np.rint(serum * error * dice.normal(1, METER_NOISE, screenings)).clip(20, 600)
        inputs["glucose"] = np.where(no_strips[working_day], np.nan, reading)
        measured = ~np.isnan(inputs["glucose"])
        fasting = measured & (inputs["fasting"] == 1)
        inputs["fasting"] = np.where(measured, fasting, np.nan)

        risk = self.model.score_columns(inputs).risk
        rule_rank = self.rule_rank[fasting.astype(int), np.nan_to_num(inputs["glucose"]).astype(int)]
        by_rule, male = rule_rank == Band.HIGH.rank, inputs["sex"] == 1
        flagged = by_rule | (risk >= self.model.cutoffs.high)
        drawn = ~flagged & (dice.random(screenings) < CHANCE)
        # A doctor who would have chosen someone already drawn leaves no trace of it, as in a real clinic.
        chosen = ~flagged & ~drawn & (dice.random(screenings) < np.where(truth, CHOSEN["cases"], CHOSEN["others"]))
        attendance = np.select([by_rule, flagged, drawn], list(ATTENDANCE.values()))
        attendance *= np.where(outreach, 0.7, 1) * np.where(male, 0.85, 1)
        tested = chosen | (dice.random(screenings) < attendance)
        nothing = np.zeros(screenings, int)
        cohort = Cohort(
            day=day,
            patient=np.arange(screenings),
            held_out=dice.random(screenings) < 0.5,
            facility=nothing,
            outreach=outreach,
            sex=np.where(male, "male", "female"),
            age_band=self.age_band[who],
            meter=np.where(measured, METERS[meter], ""),
            timing=np.select([fasting, measured], ["fasting", "random"], "none"),
            inputs=inputs,
            version=nothing,
            risk=risk,
            flagged=flagged,
            rule_rank=rule_rank,
            route=np.select([flagged, drawn, chosen], [Route.FLAGGED, Route.DRAWN, Route.CHOSEN], Route.NOT_OFFERED),
            chance=np.where(flagged, 0, CHANCE),
            outcome=np.where(tested, truth, np.nan),
            laboratory_glucose=np.where(tested & fasting, serum * dice.normal(1, LABORATORY_NOISE, screenings), np.nan),
            reviewed=flagged,
            overridden=nothing > 0,
            seconds=np.full(screenings, np.nan),
        )
        return Replay(cohort, truth)

    def _draw_people(
        self, dice: np.random.Generator, day: np.ndarray, outreach: np.ndarray, times: float
    ) -> np.ndarray:
        share, age = self.labels.mean(), self.inputs["age"]
        chance = np.where(self.labels == 1, times, (1 - times * share) / (1 - share))
        who = dice.choice(len(age), len(day), p=chance / chance.sum())
        for rows in (day == at for at in np.unique(day[outreach])):
            tilted = chance * np.exp(dice.normal(0, SITE_AGE_SPREAD) * (age - age.mean()) / age.var())
            who[rows] = dice.choice(len(age), rows.sum(), p=tilted / tilted.sum())
        return who


def as_known_on(cohort: Cohort, today: int) -> Cohort:
    """Laboratory results take a week."""
    known = cohort[: np.searchsorted(cohort.day, today, "right")]
    return replace(known, laboratory_glucose=np.where(known.day <= today - 7, known.laboratory_glucose, np.nan))


def _rule_rank(mg_dl: int, timing: str) -> int:
    band = highest(
        flag.band for flag in flags({"glucose": Quantity(Decimal(mg_dl), "mg/dL"), "glucose_timing": timing})
    )
    return band.rank if band else 0
