import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlops.ml.data import CannotTrain
from mlops.ml.outcome import NeedsPositive, read_outcome
from mlops.ml.profile import build_profile
from tests.mlops.tables import as_dataset, screened


def outcome(counts, positive=""):
    return read_outcome("result", pd.Series([value for value, count in counts.items() for _ in range(count)]), positive)


@given(
    st.sampled_from(["Yes", " yes", "Y", "TRUE", "1", "Positive"]), st.sampled_from(["No ", "n", "False", "0", "0.0"])
)
def test_yes_and_no_need_no_positive(yes, no):
    assert list(outcome({yes: 20, no: 40, "YES": 2}).labels) == [1] * 20 + [0] * 40 + [1] * 2


def test_unknown_and_stray_outcomes_are_never_negative():
    read = outcome({"Yes": 40, "No": 60, "Unknown": 30, "pending": 12, "Yse": 1}, positive="yes")
    assert list(np.bincount(read.labels + 1)) == [43, 60, 40]


def test_positive_makes_two_classes_of_three():
    counts = {0.0: 50, 1.0: 20, 2.0: 30}
    assert outcome(counts).classes == ("0", "1", "2")
    assert outcome(counts, "2").classes == ("0 or 1", "2")


def test_two_other_values_are_never_guessed():
    with pytest.raises(NeedsPositive):
        outcome({1.0: 50, 2.0: 50})


@pytest.mark.parametrize(
    ("counts", "positive", "message"),
    [
        ({"Yes": 80}, "", "only one class"),
        ({"Yes": 6, "No": 6}, "", "too small"),
        ({"Yes": 4, "No": 600}, "", "only 4 of the rows"),
        ({"n/a": 80}, "", "empty in every row"),
        (dict.fromkeys(range(60), 2), "", "60 different values"),
        ({"Yes": 40, "No": 40}, "Maybe", "No row's"),
    ],
)
def test_an_unusable_outcome_says_why(counts, positive, message):
    with pytest.raises(CannotTrain, match=message):
        outcome(counts, positive)


def test_units_zeros_and_impossible_values():
    frame = screened()
    random = np.random.default_rng(0)
    expected = frame.pop("glucose_mg_dl")
    frame = frame.assign(
        **{"Glucose (mmol/L)": (expected / 18.016).round(2)},
        platelets=random.normal(250, 40, 400).round(),
        cigarettes=random.integers(0, 30, 400),
    )
    frame.loc[:9, "platelets"], frame.loc[0, "bmi"] = 0, 574
    dataset = as_dataset(frame)
    assert dataset.measure("glucose").values == pytest.approx(expected, abs=0.1)
    profile = {column["name"]: column for column in build_profile(dataset, set())["columns"]}
    assert (profile["platelets"]["zeros"], profile["cigarettes"]["zeros"], profile["bmi"]["impossible"]) == (10, 0, 1)
    assert max(profile, key=lambda name: profile[name]["association"]["strength"]) == "Glucose (mmol/L)"
    assert np.sum(profile["age"]["shares"], axis=1) == pytest.approx([1, 1])


def test_a_registers_columns_become_the_clinics_inputs():
    frame = screened()
    glucose, fasted = frame.pop("glucose_mg_dl"), frame.index % 2 == 0
    dataset = as_dataset(frame.assign(FBS=glucose.where(fasted), RBS=glucose.mask(fasted), BP="130/85"))
    assert list(dataset.measure("glucose").values) == list(glucose)
    assert list(dataset.measure("fasting").values) == list(fasted)
    assert dataset.measure("diastolic").values[0] == 85


def test_a_trailing_separator_and_two_spellings_of_an_accent_change_nothing():
    frame = screened().assign(**{"town": ["Lomé", "Lome\u0301", "Kara", "KARA"] * 100, "": None})
    last = as_dataset(frame).columns[-1]
    assert (last.name, len(last.feature.categories)) == ("town", 2)


def test_the_rankings_are_scipys():
    from scipy import stats

    frame = screened()
    profile = {c["name"]: c["association"] for c in build_profile(as_dataset(frame), set())["columns"]}
    chi_square = stats.chi2_contingency(pd.crosstab(frame["family_diabetes"], frame["diabetes"]), correction=False)
    anova = stats.f_oneway(*(part for _name, part in frame.groupby("diabetes")["age"]))
    for name, test in (("family_diabetes", chi_square), ("age", anova)):
        assert (profile[name]["statistic"], profile[name]["p_value"]) == pytest.approx((test.statistic, test.pvalue))
