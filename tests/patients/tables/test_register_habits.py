from datetime import date

import pytest

from patients.imports.source import LIMITS
from patients.tables.layout import Options, Unsettled
from patients.tables.proposal import propose
from patients.tables.records import records
from patients.tables.symptoms import read_symptoms
from patients.tables.table import open_table

TODAY = date(2026, 6, 1)


def read(text, **options):
    table = open_table(text.replace(" | ", "\n").encode())
    layout = propose(table, Options(**options), today=TODAY)
    layout.require_settled()
    return list(records(table, layout, today=TODAY))


@pytest.mark.parametrize(
    ("text", "options", "sexes"),
    [
        ("Sexo | M | H", {}, "female male"),
        ("Sexo | M | F", {}, "male female"),
        ("Sexo (H/M) | M", {}, "female"),
        ("Sexo (M/F) | M", {}, "male"),
        ("Género | Mujer | m | Varón", {}, "female female male"),
        ("Sex | M | M", {}, "male male"),
        ("Sexo | M", {"columns": {"Sexo": "m_is_female"}}, "female"),
        ("Sexo | M", {"columns": {"Sexo": "m_is_male"}}, "male"),
        ("Sexo | M", {"codes": {"Sexo": {"M": "female"}}}, "female"),
    ],
)
def test_what_m_stands_for(text, options, sexes):
    assert [record.observations["sex"] for record in read(text, **options)] == sexes.split()


@pytest.mark.parametrize("text", ["Sexo | M | M", "Nombre,Sex | Rosa,M", "Sexo | M | H | F"])
def test_an_m_that_could_be_either_is_asked_about(text):
    with pytest.raises(Unsettled, match=r"mujer \(female\) or masculino"):
        read(text)


@pytest.mark.parametrize(
    ("dates", "options", "days"),
    [
        ("14,,,15,", {}, [14, 14, 14, 15, 15]),
        ("14,,", {}, [14, 14, 14]),
        ("14,,15,16", {}, [14, None, 15, 16]),
        ("14,14,,,,", {}, [14, 14, None, None, None, None]),
        ("15,,,14,", {}, [15, None, None, 14, None]),
        ("14,,15,16", {"columns": {"Date": "date_once_a_day"}}, [14, 14, 15, 16]),
        ("14,,", {"columns": {"Date": "visit_date"}}, [14, None, None]),
    ],
)
def test_a_date_is_carried_down_only_where_each_day_is_written_once(dates, options, days):
    rows = [f"{day and day + '/03/2026'},1970" for day in dates.split(",")]
    assert [r.visit_date and r.visit_date.day for r in read(" | ".join(["Date,Birth year", *rows]), **options)] == days


@pytest.mark.parametrize(
    ("cell", "keys", "is_clear"),
    [
        ("c/o thirst, passing much urine x 2 weeks", "thirst polyuria", True),
        ("Polyuria/polydipsia", "thirst polyuria", True),
        ("Poliuria y pérdida de peso", "polyuria weight_loss", True),
        ("chest pain; cough", "chest_pain", True),
        ("No thirst or polyuria", "", True),
        ("thirst: no", "", True),
        ("nil", "", True),
        ("Denies thirst, polyuria", "polyuria", False),
        ("not sleeping because of frequent urination", "polyuria", False),
        ("?DKA", "ketoacidosis_signs", False),
        ("always at the tap", "", False),
        ("口渴", "", False),
        ("Y", "", False),
    ],
)
def test_symptoms_in_words(cell, keys, is_clear):
    told = read_symptoms(cell)
    assert (told.keys, told.is_clear) == (set(keys.split()), is_clear)


def test_a_named_symptom_is_an_answer_and_stays_in_the_note():
    first, second = read("Thirst,Complaint,Remarks | N,very thirsty,Seen | N,cough,")
    assert (first.observations, first.text["note"]) == ({"thirst": True}, "Complaint: very thirsty; Seen")
    assert second.observations == {"thirst": False}


@pytest.mark.parametrize(
    "text",
    [
        "Age,Symptoms | 50,always at the tap",
        "Age,Remarks | 50,weight loss",
        "Age,Remarks | 50,mother had polyuria",
        "Age,History | 50,thirst",
        "Age,Remarks | " + "50,seen | " * 3000 + "50,says she is thirsty",
    ],
    ids=range(5),
)
def test_words_that_leave_a_doubt_are_asked_about(text):
    with pytest.raises(Unsettled, match=r"does not know|may name symptoms"):
        read(text)
    assert read(text, columns={text.split()[0][4:]: "note"})[-1].observations.keys() == {"age"}


def test_a_yes_under_symptoms_does_not_pass_for_none():
    (record,) = read("Age,Symptoms | 50,Y", columns={"Symptoms": "symptoms"})
    assert "does not say which" in record.problems["thirst"]


def test_the_reasons_of_a_scored_file_are_not_symptoms():
    (record,) = read("Age,risk,band,reasons,problem | 50,0.1,high,Classic symptoms: unusual thirst.,")
    assert record.observations.keys() == {"age"}


@pytest.mark.parametrize(("header", "usual"), [("Remarks", "seen"), ("Other", "")])
def test_an_import_finds_a_symptom_in_its_last_row(header, usual):
    text = f"Age,{header}\n" + f"50,{usual}\n" * 150_000 + "50,says she is thirsty\n"
    with pytest.raises(Unsettled, match="may name symptoms"):
        propose(open_table(text.encode(), limits=LIMITS), today=TODAY).require_settled()
