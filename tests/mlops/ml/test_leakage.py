import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlops.ml import leakage, metrics
from mlops.ml.data import CannotTrain
from mlops.ml.folds import assign_folds
from mlops.ml.reading import read_dataset
from patients.tables.proposal import propose
from patients.tables.table import open_table
from tests.mlops.tables import as_dataset, screened

ROWS = 1200


def left_out(frame, **choices):
    checked = leakage.check(as_dataset(frame), **choices)
    return {finding.column: finding.cause for finding in checked.findings if finding.action == "left_out"}


def with_column(name, make):
    frame = screened(ROWS)
    return frame.assign(**{name: make((frame["diabetes"] == "Yes").to_numpy(), np.random.default_rng(1))})


def sometimes(random, share):
    return random.random(ROWS) < share


LEAKS = {
    "Patient ID": ("identifier", lambda case, r: r.integers(1, 10**6, ROWS)),
    "Folder No": ("identifier", lambda case, r: r.integers(1, 900, ROWS)),
    "a": ("identifier", lambda case, r: r.permutation(ROWS) + 500),
    "b": ("identifier", lambda case, r: r.integers(10**7, 10**8, ROWS)),
    "c": ("identifier", lambda case, r: [f"K-{number}" for number in range(ROWS)]),
    "seen": ("date", lambda case, r: [f"2021-03-{day}" for day in r.integers(10, 30, ROWS)]),
    "d": ("defines_outcome", lambda case, r: np.where(case, r.uniform(6.5, 11, ROWS), r.uniform(4, 6.49, ROWS))),
    "e": ("defines_outcome", lambda case, r: np.where(case, r.uniform(0, 9, ROWS), r.uniform(9, 30, ROWS))),
    "limit": ("defines_outcome", lambda case, r: r.uniform(4, 6.4, ROWS) + 3 * (case & sometimes(r, 0.8))),
    "copy": ("defines_outcome", lambda case, r: (case ^ sometimes(r, 0.03)).astype(int)),
    "icd": (
        "defines_outcome",
        lambda case, r: np.where(case, r.choice(["E11", "R73"], ROWS), r.choice(["I10", "Z0"], ROWS)),
    ),
    "metformin": ("defines_outcome", lambda case, r: np.where(case & sometimes(r, 0.45), "yes", "no")),
    "code": (
        "defines_outcome",
        lambda case, r: np.where(
            case & sometimes(r, 0.6), r.choice(["E10", "E11", "E13", "E14"], ROWS), r.choice(["I10", "J06", "Z0"], ROWS)
        ),
    ),
    "on_metformin": ("defines_outcome", lambda case, r: sometimes(r, np.where(case, 0.7, 0.04)).astype(int)),
    "takes insulin": ("defines_outcome", lambda case, r: np.where(case & sometimes(r, 0.12), "yes", "no")),
    "drug": (
        "defines_outcome",
        lambda case, r: np.where(sometimes(r, np.where(case, 0.6, 0.04)), "Gliclazide", r.choice(["A", "B"], ROWS)),
    ),
    "years": ("defines_outcome", lambda case, r: (case & sometimes(r, 0.6)) * r.integers(1, 25, ROWS)),
    "HbA1c": ("defines_outcome", lambda case, r: (5.5 + 1.2 * case + r.normal(0, 0.5, ROWS)).round(1)),
    "foot check": ("telltale_emptiness", lambda case, r: np.where(case & sometimes(r, 0.3), r.random(ROWS), np.nan)),
    "retest": ("telltale_emptiness", lambda case, r: np.where(case | sometimes(r, 0.3), r.random(ROWS), np.nan)),
    "advice": ("telltale_emptiness", lambda case, r: np.where(~case & sometimes(r, 0.9), "given", None)),
    "site": ("constant", lambda case, r: "North"),
}
INNOCENT = {
    "marker": lambda case, r: 2.4 * case + r.normal(size=ROWS),
    "symptom": lambda case, r: np.where(case, sometimes(r, 0.75), sometimes(r, 0.08)).astype(int),
    "grade": lambda case, r: np.digitize(1.5 * case + r.normal(size=ROWS), [-1, 0, 1, 2]),
    "insulin resistance": lambda case, r: sometimes(r, np.where(case, 0.7, 0.08)).astype(int),
    "rare sign": lambda case, r: (sometimes(r, 0.01) | (case & sometimes(r, 0.05))).astype(int),
    "gappy": lambda case, r: np.where(sometimes(r, 0.6) | (case & sometimes(r, 0.3)), r.random(ROWS), np.nan),
    "Number of visits": lambda case, r: r.integers(0, 90, ROWS),
    "patient income": lambda case, r: r.lognormal(10, 1, ROWS).astype(int),
    "glycaemic index": lambda case, r: r.integers(20, 110, ROWS),
    "district": lambda case, r: [f"District {number}" for number in r.integers(0, 40, ROWS)],
    "HbA1c": lambda case, r: r.normal(5.6, 0.5, ROWS).round(1),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_left_out(name):
    cause, make = LEAKS[name]
    assert left_out(with_column(name, make)) == {name: cause}


@pytest.mark.parametrize("name", INNOCENT)
def test_an_innocent_column_stays(name):
    assert left_out(with_column(name, INNOCENT[name])) == {}


def test_a_very_strong_glucose_stays_unless_the_outcome_was_read_off_it():
    frame = screened(ROWS, glucose_effect=10)
    assert metrics.auroc(frame["diabetes"] == "Yes", frame["glucose_mg_dl"]) > 0.985
    assert left_out(frame) == {}
    frame["diabetes"] = np.where(frame["glucose_mg_dl"] >= 126, "Yes", "No")
    assert left_out(frame) == {"glucose_mg_dl": "defines_outcome"}


@pytest.mark.parametrize(
    ("header", "spell"), [("mrn", int), ("who", lambda n: f"P{n}"), ("x", lambda n: n * 7919 % 10007)]
)
def test_a_patients_visits_share_a_group(header, spell):
    people = screened(200).assign(**{header: [spell(number) for number in range(200)]})
    visits = people.loc[people.index.repeat(4)].sample(frac=1, random_state=0)
    visits["glucose_mg_dl"] += np.random.default_rng(0).integers(-15, 15, len(visits))
    checked = leakage.check(as_dataset(visits))
    assert header not in [column.name for column in checked.columns]
    assert pd.Series(checked.groups).groupby(visits.index).nunique().max() == 1
    assert len(set(checked.groups)) > 190


def test_copies_share_a_group_though_their_row_numbers_differ():
    frame = pd.concat([screened(150)] * 3).assign(id=range(450))
    groups = leakage.check(as_dataset(frame)).groups
    assert (groups.reshape(3, -1) == groups[:150]).all()


def test_a_few_coarse_answers_are_not_repeats():
    assert len(set(leakage.check(as_dataset(screened(600)[["sex", "family_diabetes", "diabetes"]])).groups)) == 600


def test_putting_back_is_reported_and_keeps_the_groups():
    dataset = as_dataset(with_column("d", LEAKS["d"][1]))
    checked = leakage.check(dataset, put_back=["d"])
    assert "d" in [column.name for column in checked.columns]
    assert "put back" in checked.findings[0].message
    assert (checked.groups == leakage.check(dataset).groups).all()


def test_nothing_left_says_why():
    with pytest.raises(CannotTrain, match=r"No column is left.*identifier"):
        left_out(screened().assign(id=range(400))[["id", "diabetes"]])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 40)), min_size=1, max_size=120), st.integers(0, 9))
def test_folds_never_split_a_group(drawn, seed):
    labels, groups = map(np.array, zip(*drawn, strict=True))
    folds = assign_folds(labels, groups, 5, seed)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1


def test_folds_share_rare_cases_evenly():
    labels = (np.arange(1000) < 23).astype(int)
    folds = assign_folds(labels, np.arange(1000), 5, 0)
    assert set(np.bincount(folds, labels)) == {4, 5}
    assert (folds != assign_folds(labels, np.arange(1000), 5, 1)).any()


@pytest.mark.parametrize(
    ("file", "label", "gone", "repeats"),
    [
        ("austin.csv", "Diabetes Status (Yes/No)", {"UniqueID", "Problem Area in Diabetes (PAID) Scale Score"}, 0),
        ("tigga.csv", "Diabetic", set(), 623),
        ("iraq.csv", "CLASS", {"ID", "No_Pation", "HbA1c"}, 169),
        ("nhanes.csv", "diabetes", {"seqn", "hba1c_pct"}, 0),
        ("pima.csv", "Outcome", set(), 0),
        ("diabd.csv", "diabetic", set(), 0),
    ],
)
def test_public_tables(public_data, file, label, gone, repeats):
    table = open_table(public_data / file)
    checked = leakage.check(read_dataset(table, propose(table), label))
    assert {finding.column for finding in checked.findings if finding.action == "left_out"} == gone
    assert len(checked.groups) - len(set(checked.groups)) >= repeats


@pytest.mark.parametrize(
    ("header", "people", "spell"),
    [("subject", 16, int), ("x", 120, int), ("x", 120, lambda n: n * 7919 % 10007), ("x", 120, "A{:03}".format)],
)
def test_patients_are_found_though_every_measurement_changes(header, people, spell):
    person = np.repeat(np.arange(people), 960 // people)
    frame = screened(960).assign(**{header: [spell(number) for number in person]})
    frame["diabetes"] = np.where(np.random.default_rng(0).random(people) < 0.15, "Yes", "No")[person]
    assert pd.Series(leakage.check(as_dataset(frame)).groups).groupby(person).nunique().max() == 1


@pytest.mark.parametrize("header", ["glucose", "sugar test x"])
def test_a_strong_glucose_stays_on_any_scale(header):
    frame = screened(ROWS, glucose_effect=10)
    frame[header] = ((frame.pop("glucose_mg_dl") - 110) / 22).round(2)
    column = leakage.check(as_dataset(frame)).columns[-1]
    assert (column.name, column.feature.measure, column.known.all()) == (header, "", True)
