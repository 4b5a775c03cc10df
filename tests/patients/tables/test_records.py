from datetime import date, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical import checks
from patients.clinical.catalogue import MEASURES
from patients.clinical.parsing import parse
from patients.tables.limits import TableError
from patients.tables.proposal import propose
from patients.tables.records import records
from patients.tables.table import open_table

TODAY = date(2026, 6, 1)


def read(*lines):
    table = open_table("\n".join(lines).encode())
    layout = propose(table, today=TODAY)
    layout.require_settled()
    return list(records(table, layout, today=TODAY))


def shown(observations):
    return {key: MEASURES[key].show(value) for key, value in observations.items()}


def test_a_register_as_it_is_kept():
    first, second = read(
        "Surname;First name;Tel;DOB;Date;Sex (1=M, 2=F);Wt (lbs);BP;FBS;RBS;Pregnant",
        "Okafor;Ada;+2348035550100;14/03/68;25/01/2026 09:30;2;154,5;140/90;6,4;NA;N",
        "Na;;-;about 55;26/01/2026;1;70 kg;;;210;",
    )
    assert first.text == {"name": "Ada Okafor", "phone": "+2348035550100"}
    assert (first.birth_date, first.visit_date, first.visit_time) == (date(1968, 3, 14), date(2026, 1, 25), time(9, 30))
    assert shown(first.observations) == {
        **{"age": "57 years", "sex": "Female", "weight": "154.5 lb", "systolic": "140 mmHg", "diastolic": "90 mmHg"},
        **{"glucose": "6.4 mmol/L", "glucose_timing": "Fasting", "pregnant": "No"},
    }
    assert (second.text, second.birth_date, second.problems) == ({"name": "Na"}, None, {})
    assert shown(second.observations) == {
        **{"age": "55 years", "sex": "Male", "weight": "70 kg", "glucose": "210 mg/dL", "glucose_timing": "Not fasting"}
    }


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("Age/Sex", "45/F"), {"age": "45 years", "sex": "Female"}),
        (("Sugar", "110 (F)"), {"glucose": "110 mg/dL", "glucose_timing": "Fasting"}),
        (("Glucose,Unit", "25,mmol/l"), {"glucose": "25.0 mmol/L"}),
        (("Glucose (g/L)", "1.26"), {"glucose": "126 mg/dL"}),
        (("Glucose,Fasting", "99,0"), {"glucose": "99 mg/dL", "glucose_timing": "Not fasting"}),
        (("HbA1c", "0.065"), {"hba1c": "6.5 %"}),
        (("Year of birth", "1970"), {"age": "56 years"}),
        (("Age,TA", "50,210/115"), {"age": "50 years", "systolic": "210 mmHg", "diastolic": "115 mmHg"}),
        (("Age,BMI", "50,#DIV/0!"), {"age": "50 years"}),
    ],
)
def test_other_ways_to_write_a_value(lines, expected):
    (record,) = read(*lines)
    assert (shown(record.observations), record.problems) == (expected, {})


def test_a_second_reading_is_kept_with_its_own_timing():
    (record,) = read("RBS,FBS,BP 1,BP 2", "250,90,150/95,140/90")
    assert (record.observations["glucose"].value, record.observations["systolic"].value) == (90, 150)
    assert [shown(reading) for reading in record.further_readings] == [
        {"glucose": "250 mg/dL", "glucose_timing": "Not fasting"},
        {"systolic": "140 mmHg", "diastolic": "90 mmHg"},
    ]


@pytest.mark.parametrize(
    ("header", "cell", "key"),
    [
        ("BP", "0/0", "systolic"),
        ("BP", "80/120", "systolic"),
        ("Glucose (mg/dL)", "0", "glucose"),
        ("DOB", "2030-01-01", "birth_date"),
        ("Date", "25/12/26", "visit_date"),
    ],
)
def test_a_bad_value_is_a_problem_and_is_left_out(header, cell, key):
    (record,) = read(f"Sex,{header}", f"F,{cell}")
    assert key in record.problems
    assert record.observations == {"sex": "female"}


def test_zero_is_blank_only_in_a_table_that_uses_it_so():
    found = read("Glucose,Insulin,Skinfold,Pregnancies", *["99,0,0,0", "120,80,30,2"] * 10, "0,80,30,1")
    assert not any(record.problems for record in found)
    assert shown(found[0].observations) == {"glucose": "99 mg/dL", "pregnancies": "0"}


@given(
    st.lists(
        st.tuples(
            *map(st.integers, (35, 2, 40, 10), (260, 450, 200, 200), strict=True),
            st.sampled_from("MF"),
            *[st.booleans()] * 2,
        ),
        min_size=1,
        max_size=20,
    )
)
def test_whole_rows_get_the_verdict_of_the_pages(rows):
    keys = ("height", "weight", "systolic", "diastolic", "sex", "pregnant", "past_gestational_diabetes")
    found = read("height_cm,weight_kg,sbp,dbp,sex,pregnant,gdm", *(",".join(map(str, row)) for row in rows))
    for record in found:
        typed = {
            key: parse(MEASURES[key], cell, MEASURES[key].units[0].code if MEASURES[key].units else None)
            for key, cell in zip(keys, record.cells, strict=True)
        }
        assert record.problems == checks.impossible(typed)


def test_no_birth_follows_its_visit():
    short_year, full_year = read("DOB,Date", "25/03/24,25/01/2020", "25/03/2024,25/01/2020")
    assert (short_year.birth_date, short_year.observations["age"].value) == (date(1924, 3, 25), 95)
    assert list(full_year.problems) == ["birth_date"]


@pytest.mark.parametrize("lines", [["Age,Fasting (mg/dL)", "50,128"], ["Glucosa capilar,Ayuno", "128,Sí"]])
def test_other_ways_to_write_a_fasting_glucose(lines):
    (record,) = read(*lines)
    assert record.observations["glucose_timing"] == "fasting"


@pytest.mark.parametrize(
    "lines",
    [
        ["Name,Sexe", "A,H", "B,F"],
        ["Name,JK", "A,L", "B,P"],
        ["Name,Sex,,Age", ",M,F,", "A,/,,50", "B,,✓,40"],
    ],
)
def test_other_ways_to_write_sex(lines):
    assert [record.observations["sex"] for record in read(*lines)] == ["male", "female"]


def test_both_surnames_are_kept():
    (record,) = read("Nombre,Apellido paterno,Apellido materno,Edad", "María,López,García,50")
    assert record.text["name"] == "María López García"


def test_a_ditto_mark_is_the_date_above():
    found = read("Date,Birth year", "14/03/2026,1970", "-do-,1971", "〃,1972", ",1973", "-do-,1974")
    assert [record.visit_date for record in found] == [date(2026, 3, 14)] * 3 + [None, None]
    assert [bool(record.problems) for record in found] == [False] * 4 + [True]


def test_a_second_header_is_passed_over_unless_it_changes_the_columns():
    first = ["Register,,", "Name,Age,Weight (kg)", "A,50,70", "Register,,"]
    assert [record.text["name"] for record in read(*first, "Name,AGE,Wt (kg)", "B,40,80")] == ["A", "B"]
    for header in ("Name,Age,Weight (lb)", "Name,Weight (kg),Age"):
        with pytest.raises(TableError, match="Line 5 is a second header"):
            read(*first, header, "B,90,100")
