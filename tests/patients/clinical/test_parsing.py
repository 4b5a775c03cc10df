from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Quantity
from patients.clinical.parsing import Impossible, Refused, parse, split_pressure

UNITS = [(measure, unit) for measure in MEASURES.values() for unit in measure.units]


def quantity(number, unit, comparator=""):
    return Quantity(Decimal(number), unit, comparator)


@st.composite
def possible_values(draw):
    measure, unit = draw(st.sampled_from(UNITS))
    low, high = ((bound - unit.offset) / unit.factor for bound in measure.possible)
    return measure, unit, Decimal(draw(st.integers(int(low * 100) + 1, int(high * 100) - 1))) / 100


@given(possible_values(), st.sampled_from(".,"), st.sampled_from(["0123456789", "০১২৩৪৫৬৭৮৯", "٠١٢٣٤٥٦٧٨٩"]))
def test_a_number_is_the_same_in_every_spelling(value, mark, digits):
    measure, unit, number = value
    text = f"{number:f}".replace(".", mark).translate(str.maketrans("0123456789", digits))
    assert parse(measure, f" {text} ", unit.code) == Quantity(number, unit.code)


@given(possible_values(), st.data())
def test_a_unit_in_the_text_outranks_the_chosen_one(value, data):
    measure, unit, number = value
    spelling = data.draw(st.sampled_from([unit.code, unit.code.upper(), *unit.spellings]))
    assert parse(measure, f"{number:f} {spelling}", measure.units[-1].code) == Quantity(number, unit.code)


@given(possible_values())
def test_what_is_shown_reads_back_unchanged(value):
    measure, unit, number = value
    assert parse(measure, measure.show(Quantity(number, unit.code))) == Quantity(number, unit.code)


@given(st.sampled_from(list(MEASURES.values())), st.text() | st.text("0123456789.,+-e<>/ '\"kgm", max_size=12))
def test_any_text_gives_a_possible_value_or_a_refusal(measure, text):
    with suppress(Refused):
        value = parse(measure, text, measure.units[0].code if measure.units else None)
        assert not isinstance(value, Quantity) or measure.possible[0] <= measure.to_base(value) <= measure.possible[1]


@pytest.mark.parametrize(
    ("key", "text", "unit", "expected"),
    [
        ("height", "177", "cm", quantity("177", "cm")),
        ("weight", "70,5", "kg", quantity("70.5", "kg")),
        ("weight", " 70.5 kg", "lb", quantity("70.5", "kg")),
        ("weight", "７０.５", "kg", quantity("70.5", "kg")),
        ("weight", "7.05E+01", "kg", quantity("70.5", "kg")),
        ("height", "5'6\"", "cm", quantity("66", "in")),
        ("glucose", "6.999999999", "mmol/L", quantity("7", "mmol/L")),
        ("glucose", "25", "mg/dL", quantity("25", "mg/dL")),
        ("glucose", "HI", "mg/dL", quantity("600", "mg/dL", ">")),
        ("glucose", "nil", "mg/dL", None),
        ("glucose", "No strips", "mg/dL", None),
        ("triglycerides", "1,234.5", "mg/dL", quantity("1234.5", "mg/dL")),
        ("triglycerides", "1.234,5", "mg/dL", quantity("1234.5", "mg/dL")),
        ("triglycerides", "1\u00a0234", "mg/dL", quantity("1234", "mg/dL")),
        ("age", "About 55", None, quantity("55", "years")),
        ("age", "55 years old", None, quantity("55", "years")),
        ("age", "18 months", None, quantity("1", "years")),
        ("sex", "Female.", None, "female"),
        ("ketones", "2.0", None, "2+"),
        ("family_diabetes", "Mother", None, True),
        ("family_diabetes", "don't know", None, None),
    ],
)
def test_values_as_people_write_them(key, text, unit, expected):
    assert parse(MEASURES[key], text, unit) == expected


@pytest.mark.parametrize(
    ("key", "text", "unit", "hint"), [("glucose", "110", "mmol/L", "110 mg/dL"), ("height", "1.7", "cm", "1.70 m")]
)
def test_a_wrong_unit_is_refused_naming_the_likely_one(key, text, unit, hint):
    with pytest.raises(Impossible, match=hint):
        parse(MEASURES[key], text, unit)


@pytest.mark.parametrize(
    ("key", "text"),
    [("weight", "70 5"), ("weight", "7.0.5"), ("age", "50-59"), ("insulin", "1,200"), ("glucose", "inf"), ("sex", "1")],
)
def test_what_could_be_misread_is_refused(key, text):
    with pytest.raises(Refused):
        parse(MEASURES[key], text, MEASURES[key].units[0].code if MEASURES[key].units else None)


@pytest.mark.parametrize("text", ["140/90", "140 / 90", "140\\90", "140/90 mmHg", "140/90 mm/Hg", "140-90"])
def test_a_pressure_in_one_cell(text):
    systolic, diastolic = split_pressure(text)
    assert parse(MEASURES["systolic"], systolic).value == 140
    assert parse(MEASURES["diastolic"], diastolic).value == 90
