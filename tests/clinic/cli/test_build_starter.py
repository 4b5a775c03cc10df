import json

import numpy as np
import pandas as pd
import pytest

from clinic.cli import main
from mlops.ml import starters
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.starters import STARTERS, load_starter


@pytest.fixture
def table():
    """Made-up people under DiaBD's headers."""
    random, count = np.random.default_rng(0), 600
    spans = {"age": (20, 80), "weight": (45, 90), "bmi": (18, 35), "systolic_bp": (100, 180), "diastolic_bp": (60, 95)}
    spans |= {"pulse_rate": (55, 100), "glucose": (70, 250)}
    spans |= dict.fromkeys(["family_diabetes", "hypertensive", "cardiovascular_disease"], (0, 2))
    table = pd.DataFrame({name: random.integers(*span, count) for name, span in spans.items()})
    diabetic = table.glucose + random.normal(0, 40, count) > 190
    return table.assign(gender=random.choice(["Male", "Female"], count), diabetic=np.where(diabetic, "Yes", "No"))


def test_the_same_file_gives_the_same_model(table, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(starters, "FOLD_SEEDS", (0,))
    table.loc[0, "diabetic"] = ""
    table.loc[1, "pulse_rate"] = 900
    table.rename(columns=str.upper).to_csv(file := tmp_path / "people.csv", index=False)
    out = tmp_path / "model.json"
    assert main(["build-starter", "diabd", str(file), "--out", str(out)]) == 0
    assert main(["build-starter", "diabd", str(file)]) == 0
    printed = capsys.readouterr()
    assert printed.out == out.read_text()
    assert "pulse: 1 left blank" in printed.err
    card = AdditiveModel.from_json(json.loads(out.read_text())).card
    assert (card["rows"], card["cases"]) == (599, (table.diabetic == "Yes").sum())
    assert card["metrics"]["with_glucose"]["auroc"] > 0.8 > 0.6 > card["metrics"]["without_glucose"]["auroc"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="diabetic"), "no column called “diabetic”"),
        (lambda table: table.drop(columns="pulse_rate"), "no values for: Pulse"),
        (lambda table: table.assign(diabetic="maybe"), "must hold yes or no, not “maybe”"),
        (lambda table: table.assign(diabetic="No"), "at least 100 people"),
        (lambda table: table, "would overwrite the data set"),
    ],
)
def test_a_file_that_will_not_do_is_refused_and_left_alone(table, tmp_path, capsys, spoil, message):
    spoil(table).to_csv(file := tmp_path / "people.csv", index=False)
    before = file.read_bytes()
    assert main(["build-starter", "diabd", str(file), "--out", str(file)]) == 1
    assert message in capsys.readouterr().err
    assert file.read_bytes() == before


@pytest.mark.parametrize("name", STARTERS)
def test_the_bundled_model_is_what_the_command_builds(name, public_data, tmp_path):
    out = tmp_path / "model.json"
    assert main(["build-starter", name, str(public_data / f"{name}.csv"), "--out", str(out)]) == 0
    rebuilt, bundled = AdditiveModel.from_json(json.loads(out.read_text())), load_starter(name)
    inputs = starters.cohort_of(starters.STARTERS[name], starters.read_table(public_data / f"{name}.csv")).inputs
    columns = {key: column.to_numpy() for key, column in inputs.items()}
    np.testing.assert_allclose(rebuilt.score_columns(columns).risk, bundled.score_columns(columns).risk, rtol=1e-3)
    assert (rebuilt.cutoffs, rebuilt.card["limits"]) == (bundled.cutoffs, bundled.card["limits"])
    for submodel, figures in bundled.card["metrics"].items():
        assert rebuilt.card["metrics"][submodel] == pytest.approx(figures, rel=5e-3)
