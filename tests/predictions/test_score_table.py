import csv
import io
import random

import pytest

from patients.clinical import checks
from patients.clinical.catalogue import MEASURES
from patients.clinical.danger import alerts
from patients.clinical.parsing import Refused, parse
from patients.tables import register_habits, text_files, values
from patients.tables.proposal import propose
from patients.tables.table import open_table
from patients.tables.writing import csv_bytes
from predictions.score_table import REASONS_SHOWN, ScoredTable
from predictions.scoring.assess import assess, describe_reason
from predictions.scoring.starters import STARTERS, load_starter


def score(*lines, model="nhanes"):
    table = open_table("\n".join(lines).encode())
    scored = ScoredTable(table, propose(table), load_starter(model))
    return list(csv.DictReader(io.StringIO(b"".join(csv_bytes(scored.headers, scored.blocks(), bom=False)).decode())))


def invented_rows(count):
    chance = random.Random(0)
    ranges = {"age": (10, 90), "height": (140, 195), "weight": (40, 130), "waist": (60, 130), "systolic": (90, 230)}
    ranges |= {"diastolic": (50, 120), "glucose": (45, 340), "hba1c": (4, 7), "hours_since_food": (0, 16)}
    rare = ("pregnant", "known_diabetes", "thirst", "chest_pain", "pressure_symptoms", "past_gestational_diabetes")
    for _ in range(count):
        row = {key: str(chance.randint(*bounds)) for key, bounds in ranges.items()}
        row |= {key: chance.choices("YN", (1, 15))[0] for key in rare}
        row |= {"sex": chance.choice("MF"), "family_diabetes": chance.choice("YN"), "hypertension": chance.choice("YN")}
        row |= {"ketones": chance.choice(["neg", "neg", "2+"]), "glucose_timing": chance.choice(["", "fasting", "2h"])}
        yield {key: chance.choices([cell, "", "9999"], (80, 19, 0.5))[0] for key, cell in row.items()}


def first_unit(key):
    return MEASURES[key].units[0].code if MEASURES[key].units else ""


@pytest.mark.parametrize("name", STARTERS)
def test_a_file_and_the_pages_agree_row_by_row(name, monkeypatch):
    monkeypatch.setattr(text_files, "_SAMPLE_BYTES", 10_000)
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr(values, "_MOST_CELLS_KEPT", 900)
    model, rows = load_starter(name), list(invented_rows(1500))
    header = ",".join(f"{key} {first_unit(key)}" for key in rows[0])
    results = score(header, *(",".join(row.values()) for row in rows), model=name)
    assert {result["band"] for result in results} == {"", "low", "medium", "high"}
    for row, result in zip(rows, results, strict=True):
        try:
            typed = {key: parse(MEASURES[key], cell, first_unit(key)) for key, cell in row.items() if cell}
            refusals = list(checks.impossible(typed).values())
        except Refused as refusal:
            refusals = [str(refusal)]
        if refusals:
            assert refusals[0] in result["problem"]
            assert result["risk"] == ""
            assert result["band"] != "low"
            continue
        expected = assess(model, typed)
        assert result["band"] == (expected.band or "")
        assert bool(result["problem"]) == bool(expected.not_scored)
        assert float(result["risk"] or -1) == pytest.approx(expected.risk or -1, abs=1e-6)
        assert ("Provisional" in result["reasons"]) == expected.provisional
        said = [flag.text for flag in expected.flags] + [alert.finding for alert in alerts(typed)]
        said += [describe_reason(*r, typed) for r in expected.reasons[:REASONS_SHOWN] if r.key != "waist_to_height"]
        assert [text for text in said if text not in result["reasons"]] == []
        assert result["reasons"].count("DANGER") == sum(alert.danger for alert in alerts(typed))


@pytest.mark.parametrize(
    ("row", "band", "reason", "problem"),
    [
        ("50,F,17,20,", "high", "DANGER: Very high glucose", "Height 17 cm is not possible"),
        ("50,F,17,4.5,", "", "", "Did you mean|must be"),
        ("15,M,160,15,", "high", "diabetes range", "under 18"),
        ("30,F,160,5.6,Y", "high", "diabetes in pregnancy", "pregnancy"),
        ("50,F,160,,", "", "", "Too little"),
        ("50,F,160,15 mg/dL,", "", "DANGER: Very low glucose", "Did you mean 15.0 mmol/L"),
    ],
)
def test_a_row_without_a_risk_is_never_low_and_keeps_its_flags(row, band, reason, problem):
    (result,) = score("Age,Sex,Ht (cm),FBS (mmol/L),Pregnant", row)
    assert (result["risk"], result["band"]) == ("", band)
    assert reason in result["reasons"]
    assert any(part in result["problem"] for part in problem.split("|"))


@pytest.mark.parametrize(
    ("header", "cell", "in_range"),
    [("FBS mg/dL", "126", True), ("OGTT mmol/L", "11.1", True), ("HbA1c mmol/mol", "47", False)],
)
def test_cut_offs_apply_in_the_unit_of_the_file(header, cell, in_range):
    (result,) = score(f"Age,BMI,{header}", f"30,22,{cell}")
    assert ("the diabetes range" in result["reasons"]) == in_range


def test_a_normal_first_reading_does_not_hide_a_second():
    (result,) = score("Age,FBS,RBS,BP 1,BP 2", "25,80,400,120/80,260/155")
    assert result["band"] == "high"
    assert result["reasons"].count("DANGER") == 2


def test_an_unlikely_value_is_scored_and_pointed_out():
    (result,) = score("Age,Weight (kg),Height (cm)", "50,210,190")
    assert result["risk"]
    assert "Weight 210 kg is unusual" in result["reasons"]


def test_a_doubt_about_a_measure_that_changes_nothing_stops_nothing():
    assert score("Age,Glucose,Urea", "50,99,20")[0]["risk"]


def test_a_flag_is_given_once_however_many_readings_the_row_has():
    (row,) = score("Age,FBS,RBS,HbA1c", "52,132,210,7.1")
    assert row["reasons"].count("HbA1c") == 1
    assert "Random glucose 210 mg/dL is very high. " in row["reasons"]


@pytest.mark.parametrize("header", ["remarks", "extra"])
@pytest.mark.parametrize("usual", ["", "17", "came late"])
@pytest.mark.parametrize("said", ["thirst", "12/03/2024 thirst", "Mucha sed, pérdida de peso"])
def test_a_symptom_far_down_a_long_file_is_never_scored_low(monkeypatch, header, usual, said):
    monkeypatch.setattr(register_habits, "_ROWS_SEARCHED", 0)
    lean = "25,F,165,55"
    lines = [f"{lean},{usual}"] * 2100 + [f'{lean},"{said}"', f"{lean},no thirst"]
    *_, ordinary, naming, denying = score(f"age,sex,height_cm,weight_kg,{header}", *lines)
    assert (ordinary["band"], denying["band"]) == ("low", "low")
    assert (naming["band"], naming["risk"]) == ("", "") and said in naming["problem"]


def test_reasons_lead_with_same_day_action():
    header = "age,weight kg,height cm,systolic,diastolic,glucose mmol/L,known diabetic"
    severe, known, raised = score(
        header, "28,60,170,176,106,4.6,no", "50,60,170,120,80,16,yes", "28,60,170,150,95,4.6,no"
    )
    assert severe["reasons"].startswith("SAME DAY: High blood pressure")
    assert known["reasons"].startswith("SAME DAY: Diabetes out of control")
    assert "SAME DAY" not in raised["reasons"]
    child, healthy_child = score(header, "9,28,130,100,60,15,no", "3,14,95,78,50,4.6,no")
    assert child["reasons"].startswith("SAME DAY: Flagged") and "SAME DAY" not in healthy_child["reasons"]
