import json
from datetime import date

import pytest

from patients.clinical.catalogue import MEASURES
from patients.tables.headers import FIELDS, label, recognise
from patients.tables.layout import Layout, Options, Unsettled
from patients.tables.limits import TableError
from patients.tables.proposal import propose
from patients.tables.table import open_table


def layout_of(text, **options):
    return propose(open_table(text.replace(" | ", "\n").encode()), Options(**options), today=date(2026, 6, 1))


@pytest.mark.parametrize("key", [*MEASURES, *FIELDS])
def test_every_key_is_its_own_header(key):
    assert recognise(key).key == key
    assert key not in MEASURES or recognise(label(key)).key == key


@pytest.mark.parametrize(
    ("header", "key", "unit", "timing"),
    [
        ("Wt (lbs)", "weight", "lb", None),
        ("Height in", "height", "in", None),
        ("Height in cm", "height", "cm", None),
        ("glucose_mg_dl", "glucose", "mg/dL", None),
        ("F.B.S (mg%)", "glucose", "mg/dL", "fasting"),
        ("Blood Sugar mmol/l (Random)", "glucose", "mmol/L", "random"),
        ("Glycémie à jeun (g/L)", "glucose", "mg/dL", "fasting"),
        ("FBS/RBS (mg/dl)", "glucose", "mg/dL", None),
        ("4. Weight (kg/lb)", "weight", None, None),
        ("HbA1c mmol/mol", "hba1c", "mmol/mol", None),
        ("B/P (mmHg)", "blood_pressure", None, None),
        ("Patient's name", "name", None, None),
        *((header, None, None, None) for header in ("diabetes", "Diabetic", "Urine sugar", "Birth weight", "ID")),
    ],
)
def test_headers(header, key, unit, timing):
    column = layout_of(f"Age,{header}").columns[1]
    assert (column.key, column.unit, column.implied.get("glucose_timing")) == (key, unit, timing)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("Glucose | 5.6 | 7.1 | 110 | 4.9", "mmol/L"),
        ("Glucose | 99 | 140 | HI", "mg/dL"),
        ("Height | 1.65 | 1.8", "m"),
        ("Height | 65 | 70", "in"),
        ("Weight | 70 | 75 | 80 | 85 | 90", "kg"),
        ("Weight | 140 | 150 | 160 | 170 | 180", "lb"),
        ("Weight,Height,BMI | 110,160,43.0", "kg"),
        ("Weight,Height,BMI | 110,160,19.5", "lb"),
        ("Weight,Age | 40,5 | 45,6 | 50,7 | 35,4 | 55,8 | 42,5 | 230,40", "lb"),
        ("Glucose,Age | " + ",50 | " * 3000 + "5.6,50", "mmol/L"),
    ],
    ids=range(10),
)
def test_a_unit_is_taken_where_the_values_rule_the_others_out(text, unit):
    column = layout_of(text).columns[0]
    assert (column.unit, column.question) == (unit, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Weight | 100 | 110 | 120 | 95 | 105", "“Weight”.*105 could be kg or lb"),
        ("Glucose | 25 | 30", "mg/dL or mmol/L"),
        ("Glucose | 5.6 | 6.1 | 110 | 99", "mg/dL or mmol/L"),
        ("Glucose | 0.9 | 1.26 | 2.1", "mmol/L or g/L"),
        ("Glucose (mg/dL) | 5.6 | 6.1 | 12 | 7 | 22", "says mg/dL"),
        ("Height (ft) | 5.6", "“ft”"),
        ("Age,Glucoes | 50,5.6", "may hold a glucose"),
        ("Age,Result | 50,126 | 60,99", "may hold a glucose"),
        ("Age,FBS,Sugar after lunch | 50,5.0,14.2", "Sugar after lunch"),
        ("Age,Pregnant | 30,1 | 31,2 | 32,2", "“Pregnant”"),
        ("DOB | 01/02/1980 | 03/04/1975", "01/02/1980 could have the day or the month first"),
        ("DOB | 25/02/1980 | 03/24/1975 | 01/02/1980", "day or the month"),
    ],
)
def test_what_is_ambiguous_is_asked(text, message):
    with pytest.raises(Unsettled, match=message):
        layout_of(text).require_settled()


def test_answers_settle_questions():
    layout = layout_of(
        "Wt,Result mmol/L,DOB,Sex,Sugar cubes | 100,5.6,01/02/1980,1,4",
        columns={"result mmol/l": "fbs", "Sugar cubes": "ignore"},
        units={"weight": "lbs"},
        codes={"Sex": {"1": "male"}},
        date_order="mdy",
    )
    layout.require_settled()
    weight, glucose, born, sex, cubes = layout.columns
    assert (weight.unit, born.date_order, sex.key, cubes.key) == ("lb", "mdy", "sex", None)
    assert (glucose.unit, glucose.implied) == ("mmol/L", {"glucose_timing": "fasting"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"Mass": "kg"}}, "no column “Mass”"),
        ({"units": {"Wt": "cm"}}, "kg, lb"),
        ({"columns": {"Wt": "shoe"}}, "“shoe” is not"),
    ],
)
def test_a_wrong_answer_says_what_is_allowed(options, message):
    with pytest.raises(TableError, match=message):
        layout_of("Wt | 100", **options)


def test_the_order_of_dates_may_show_late_or_in_another_column():
    layout = layout_of("Date,DOB | " + "01/02/2026,03/04/1980 | " * 3000 + "01/25/2026,03/04/1980")
    assert [column.date_order for column in layout.columns] == ["mdy", "mdy"]


@pytest.mark.parametrize(
    "text",
    [
        "Age | " + " | ".join(map(str, [*range(1, 14)] * 2)),
        "Age | 50-59 | 40-49 | less than 40",
        "Sex | 0 | 1",
        "BloodPressure | 72 | 66",
        "Smoker | 1 | 2 | 1",
    ],
)
def test_look_alikes_are_left_out_with_a_note(text):
    column = layout_of(text).columns[0]
    assert column.key is None
    assert column.note


def test_a_layout_survives_json():
    layout = layout_of("Wt,FBS,DOB | 100,5.6,01/02/1980")
    assert Layout.from_json(json.loads(json.dumps(layout.to_json()))) == layout


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("diabd.csv", {"glucose": "mmol/L", "height": "m", "weight": "kg", "diabetic": None}),
        ("nhanes.csv", {"glucose_mg_dl": "mg/dL", "hba1c_pct": "%", "diabetes": None}),
        ("pima.csv", {"Glucose": "mg/dL", "BloodPressure": None}),
        ("iraq.csv", {"Cr": "µmol/L", "Chol": "mmol/L"}),
        ("brfss.csv.gz", {"Age": None, "Sex": None}),
        ("tigga.csv", {"Age": None, "Diabetic": None}),
        ("austin.csv", {"Age": "years", "Sugar-Sweetened Beverage Consumption": None}),
    ],
)
def test_public_tables_need_no_answers(public_data, file, expected):
    layout = propose(open_table(public_data / file))
    layout.require_settled()
    assert {c.name: c.key and (c.unit or c.key) for c in layout.columns if c.name in expected} == expected


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Blood sugar,Type | 7.8,FBS | 5.1,RBS", ["glucose", "glucose_timing"]),
        ("Age,Referred for | 50,FBS", ["age", None]),
        ("BP,,Age | 200,125,50 | 120,80,40", ["systolic", "diastolic", "age"]),
        ("Hgt,Age | 165,50 | 172,40", ["height", "age"]),
        ("Enceinte,TA,K/C/O DM | Oui,14/9,No", ["pregnant", "blood_pressure", "known_diabetes"]),
    ],
)
def test_columns_under_regional_or_missing_headers(text, keys):
    layout = layout_of(text)
    layout.require_settled()
    assert [column.key for column in layout.columns] == keys


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Height,HGT | 160,140 | 170,185", "“HGT”.*may hold a glucose"),
        ("Age,HGT | 50,5.6 | 60,22.4", "“HGT”.*may hold a glucose"),
        ("Age,GDS | 50,450", "may hold a glucose"),
        ("Age,空腹血糖 | 50,7.8", "may hold a glucose"),
        ("Age,Pregnant or lactating? | 30,No | 31,Yes", "may mean: Pregnant now"),
        ("Age,Urinalysis: ketone bodies | 30,+++", "may mean: Urine ketones"),
        ("Age,BP | 50,120 80 | 60,210 130", "“BP”"),
        ("Date | 2025-01-03 | 2025-02-03 | 2025-05-03 | 2025-12-03 | 14/03/2025", "swapped the day and month"),
    ],
)
def test_what_could_hide_a_flag_or_a_danger_is_asked(text, message):
    with pytest.raises(Unsettled, match=message):
        layout_of(text).require_settled()


def test_dates_of_two_kinds_need_not_be_swapped():
    dates = "Date | 2025-01-03 | 2025-02-03 | 2025-05-03 | 2025-12-03 | 14/03/2025"
    assert not layout_of(f"{dates} | 2025-03-20").columns[0].question
    assert not layout_of(dates, columns={"Date": "visit_date"}).columns[0].question


def test_m_beside_h_is_not_taken_for_male():
    text = "Sex | M | M | H"
    assert layout_of(text).columns[0].key is None
    assert layout_of(text, codes={"Sex": {"M": "female", "H": "male"}}).columns[0].key == "sex"
