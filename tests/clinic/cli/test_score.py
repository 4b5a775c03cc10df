import csv

import pytest

from clinic.cli import main

REGISTER = "Name,Age,Wt,Ht,FBS,risk\n=cmd(),55,100,170,8.2,mine\nEze,abc,110,175,5.0,\n"


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def register(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(REGISTER)
    return tmp_path / "in.csv"


def test_an_open_question_names_the_option_that_settles_it(register, tmp_path, capsys):
    assert main(["score", "in.csv", "--out", "out.csv"]) == 1
    assert "--unit Wt=kg or --unit Wt=lb" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()

    assert main(["score", "in.csv", "--out", "out.csv", "--unit", "Wt=kg"]) == 0
    said = capsys.readouterr().err
    assert "FBS: Glucose, fasting, mmol/L (told from the values)" in said
    assert "Ignored: Name, risk" in said
    header, good, bad = read(tmp_path / "out.csv")
    assert header[5:] == ["risk (input)", "risk", "band", "reasons", "problem"]
    assert (good[:6], good[7], good[9]) == (["'=cmd()", "55", "100", "170", "8.2", "mine"], "high", "")
    assert bad[6:] == ["", "", "", "Age “abc” is not a number."]


def test_scoring_a_scored_file_gives_the_same_file(register, tmp_path):
    for file, out in (("in.csv", "a.csv"), ("a.csv", "b.xlsx"), ("b.xlsx", "c.csv")):
        assert main(["score", file, "--out", out, "--unit", "Wt=kg"]) == 0
    assert [row[6:] for row in read(tmp_path / "c.csv")] == [row[6:] for row in read(tmp_path / "a.csv")]


@pytest.mark.parametrize(
    ("file", "out", "message"),
    [
        ("in.csv", "./in.csv", "is the input file"),
        ("gone.csv", "out.csv", "gone.csv cannot be read"),
        ("in.csv", "nowhere/out.csv", "cannot be written"),
        ("in.csv", "out.xls", "Use .xlsx"),
    ],
)
def test_mistakes_get_a_message_and_cost_nothing(register, capsys, file, out, message):
    assert main(["score", file, "--out", out, "--unit", "Wt=kg"]) == 1
    assert message in capsys.readouterr().err
    assert register.read_text() == REGISTER


@pytest.mark.parametrize("name", ["nhanes.csv", "diabd.csv"])
def test_public_tables_score_with_no_options(public_data, tmp_path, name):
    assert main(["score", str(public_data / name), "--out", str(tmp_path / "out.csv")]) == 0
    scored = read(tmp_path / "out.csv")
    assert [row[:-4] for row in scored] == read(public_data / name)
    assert all(bool(risk) != bool(problem) for *_, risk, _band, _reasons, problem in scored[1:])
    assert sum(bool(row[-1]) for row in scored) < len(scored) / 200
