from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical.criteria import Criteria
from patients.clinical.diagnosis import Evidence, support
from tests.support.records import observed


def result(test, value, day=0, laboratory=True, **more):
    key, unit = ("hba1c", "%") if test == "hba1c" else ("glucose", "mmol/L")
    return Evidence(
        test, observed(**{key: f"{value} {unit}"})[key], date(2026, 1, 1) + timedelta(day), laboratory, **more
    )


def screening(test, value, **more):
    return result(test, value, laboratory=False, confirmatory=False, **more)


@pytest.mark.parametrize(
    ("evidence", "ada", "who"),
    [
        ([], "undecided", "undecided"),
        ([result("fasting", 7.5)], "undecided", "undecided"),
        ([result("fasting", 7.5), result("fasting", 7.0, 1)], "diabetes", "diabetes"),
        ([result("fasting", 7.5), result("fasting", 7.5)], "undecided", "undecided"),
        ([result("fasting", 7.5), result("hba1c", 6.5)], "diabetes", "undecided"),
        ([result("fasting", 7.5), result("fasting", 7.5, 500)], "undecided", "undecided"),
        ([result("fasting", 7.5), result("fasting", 5.0, 3)], "undecided", "undecided"),
        ([result("fasting", 7.5), result("hba1c", 5.0, 3)], "undecided", "undecided"),
        ([result("random", 12, symptoms=True)], "diabetes", "diabetes"),
        ([result("random", 12)], "undecided", "undecided"),
        ([result("fasting", 5.8)], "prediabetes", "no_diabetes"),
        ([result("fasting", 5.0), result("ogtt_2h", 9)], "prediabetes", "prediabetes"),
        ([result("hba1c", 5.2)], "no_diabetes", "no_diabetes"),
        ([result("hba1c", 5.2, caveats=("hiv",))], "undecided", "undecided"),
        ([result("hba1c", 5.2, laboratory=False)], "undecided", "undecided"),
        ([screening("fasting", 8.2), result("hba1c", 5.2, 1)], "undecided", "undecided"),
        ([screening("random", 12), result("hba1c", 6.0, 1)], "undecided", "undecided"),
        ([screening("fasting", 8.2), result("fasting", 5.0, 1)], "no_diabetes", "no_diabetes"),
        ([result("fasting", 5.0), screening("random", 14, day=30)], "undecided", "undecided"),
        ([screening("fasting", 4.5)], "undecided", "undecided"),
        ([result("fasting", 5.1, pregnant=True)], "gestational", "gestational"),
        ([result("fasting", 7.0, pregnant=True)], "diabetes", "diabetes"),
        ([result("fasting", 4.5, pregnant=True)], "undecided", "undecided"),
        ([result("fasting", 5.5, pregnant=True), result("fasting", 4.9, 200)], "no_diabetes", "no_diabetes"),
    ],
)
def test_what_results_support(evidence, ada, who):
    found = [support(evidence, criteria, meter_may_diagnose=False) for criteria in (Criteria.ADA, Criteria.WHO)]
    assert [each.verdict for each in found] == [ada, who]
    assert all(each.needed for each in found if each.verdict == "undecided")


def test_a_meter_counts_only_where_the_facility_allows_it():
    evidence = [screening("fasting", 8.2), result("fasting", 7.4, 1, laboratory=False)]
    assert support(evidence, Criteria.ADA, meter_may_diagnose=True).verdict == "diabetes"
    assert "laboratory" in support(evidence, Criteria.ADA, meter_may_diagnose=False).needed


@given(
    high=st.sampled_from([("fasting", 7.0), ("ogtt_2h", 13), ("random", 11.1), ("", 20)]),
    laboratory=st.booleans(),
    hba1c=st.lists(st.tuples(st.integers(40, 64), st.integers(0, 60)), min_size=1, max_size=3),
    criteria=st.sampled_from(Criteria),
    meter=st.booleans(),
)
def test_hba1c_below_the_cutoff_never_clears_a_diabetes_range_glucose(high, laboratory, hba1c, criteria, meter):
    evidence = [
        result(*high, day=30, laboratory=laboratory),
        *(result("hba1c", tenths / 10, day) for tenths, day in hba1c),
    ]
    evidence.sort(key=lambda item: item.date)
    assert support(evidence, criteria, meter_may_diagnose=meter).verdict == "undecided"
