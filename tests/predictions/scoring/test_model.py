import copy
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical.flags import Band
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.model import Cutoffs, Model, Scores
from predictions.scoring.starters import STARTERS, load_starter
from predictions.scoring.stored import InvalidModel

MODELS = [load_starter(name) for name in STARTERS]
SMALL = {
    "format": "diascreen-additive",
    "version": 1,
    "card": {"name": "Small", "limits": ["Made up."]},
    "cutoffs": {"medium": 0.01, "high": 0.03},
    "submodels": [
        {
            "name": "with_glucose",
            "requires": ["glucose"],
            "intercept": -4,
            "terms": [
                {
                    "effect": {"input": "glucose", "knots": [100, 200], "values": [0, 4], "blank": 0},
                    "times": {"input": "fasting", "knots": [0, 1], "values": [0.5, 1], "blank": 0.75},
                },
                {"effect": {"input": "age", "knots": [20, 60], "values": [-1, 1], "blank": 0.25}},
            ],
        },
        {"name": "without_glucose", "requires": [], "intercept": -3, "terms": []},
    ],
}
NAMES = sorted({name for model in MODELS for name in model.inputs})
rows = st.fixed_dictionaries({name: st.just(math.nan) | st.floats(0, 1) | st.floats(0, 700) for name in NAMES})
models = st.sampled_from(MODELS)


def log_odds(risk):
    return math.log(risk / (1 - risk))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"glucose": 150, "fasting": 1, "age": 50}, -4 + 2 + 0.5),
        ({"glucose": 150, "fasting": 0, "age": 20}, -4 + 1 - 1),
        ({"glucose": 900, "age": 110}, -4 + 3 + 1),
        ({"glucose": 20}, -4 + 0.25),
        ({"age": 50, "fasting": 1}, -3),
    ],
)
def test_tables_are_read_as_documented(row, expected):
    assert log_odds(AdditiveModel.from_json(SMALL).score_row(row).risk) == pytest.approx(expected)


@given(models, rows)
def test_contributions_add_up_to_the_log_odds(model, row):
    score = model.score_row(row)
    assert score.baseline + sum(score.contributions.values()) == pytest.approx(log_odds(score.risk), abs=1e-9)


@given(models, st.lists(rows, max_size=4))
def test_one_row_scores_as_it_does_in_a_batch(model, batch):
    scores = model.score_columns({name: np.array([row[name] for row in batch], float) for name in NAMES})
    assert len(scores.risk) == len(batch)
    for place, row in enumerate(batch):
        score = model.score_row(row)
        assert score.risk == pytest.approx(scores.risk[place], rel=1e-12)
        assert score.contributions == pytest.approx({name: all_[place] for name, all_ in scores.contributions.items()})


@given(models, rows, st.floats(-2, 2), st.floats(0.5, 1.5))
def test_a_recalibrated_copy_moves_the_log_odds_and_leaves_the_original(model, row, intercept, slope):
    before = model.score_row(row).risk
    after = model.recalibrated(intercept, slope).score_row(row).risk
    assert log_odds(after) == pytest.approx(intercept + slope * log_odds(before), abs=1e-6)
    assert model.score_row(row).risk == before


@pytest.mark.parametrize(("intercept", "slope"), [(0, 0), (0, -1), (math.nan, 1), (0, math.nan)])
def test_a_recalibration_cannot_reverse_or_spoil_the_order(intercept, slope):
    with pytest.raises(InvalidModel, match="slope above 0"):
        MODELS[0].recalibrated(intercept, slope)


def test_bands_start_at_their_cutoffs():
    cutoffs = MODELS[0].with_cutoffs(Cutoffs(0.02, 0.1)).cutoffs
    assert [cutoffs.band(risk) for risk in (0.0199, 0.02, 0.0999, 0.1)] == [Band.LOW, "medium", "medium", Band.HIGH]
    assert MODELS[0].cutoffs == Cutoffs(0.01, 0.03)


def test_another_kind_of_model_needs_only_to_score_columns():
    class Linear(Model):
        inputs = ("age",)

        def score_columns(self, columns):
            return Scores(columns["age"] / 100, np.zeros(1), {"age": columns["age"]})

    assert Linear().score_row({"age": 40}).risk == 0.4


@pytest.mark.parametrize("model", [*MODELS, MODELS[0].recalibrated(np.float64(0.3), np.float64(0.9))])
def test_json_round_trip(model):
    assert AdditiveModel.from_json(json.loads(json.dumps(model.to_json()))) == model


def changed(path, value):
    data = inner = copy.deepcopy(SMALL)
    for step in path[:-1]:
        inner = inner[step]
    inner[path[-1]] = value
    return data


EFFECT = ("submodels", 0, "terms", 0, "effect")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "not a DiaScreen model"),
        (changed(["version"], 2), "format version 1"),
        (changed(["version"], True), "format version 1"),
        (changed(["code"], "x"), "“code” is not part of the format"),
        (changed(["cutoffs"], {"medium": 0.01}), "“high” is missing"),
        (changed(["cutoffs", "medium"], 0.5), "medium no greater than high"),
        (changed(["cutoffs", "high"], 3), "cutoffs.high"),
        (changed(["card", "name"], 7), "card.name"),
        (changed(["card", "limits"], "One."), "card.limits"),
        (changed(["card", "auroc"], math.nan), "finite"),
        (changed(["card", "notes"], "x" * 1_000_001), "longer than"),
        (changed(["submodels"], []), "list of 1 to 8"),
        (changed(["submodels", 1, "requires"], ["age"]), "the last must require no input"),
        (changed(["submodels", 0, "intercept"], "1"), r"submodels\[0\].intercept"),
        (changed([*EFFECT, "knots"], [200, 100]), "greater than the one before"),
        (changed([*EFFECT, "knots"], [100, 100]), "greater than the one before"),
        (changed([*EFFECT, "knots"], [100]), "one value for each knot"),
        (changed([*EFFECT, "values"], [0, math.inf]), r"effect.values\[1\]"),
        (changed([*EFFECT, "values"], [0, 10**400]), r"effect.values\[1\]"),
        (changed([*EFFECT, "blank"], math.nan), "effect.blank"),
        (changed([*EFFECT, "input"], ""), "effect.input"),
    ],
)
def test_bad_json_is_refused_with_its_cause(data, message):
    with pytest.raises(InvalidModel, match=message):
        AdditiveModel.from_json(data)


def paths(data, above=()):
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, child in children:
        yield (*above, key)
        yield from paths(child, (*above, key))


def test_no_single_change_gives_anything_but_a_refusal_or_a_working_model():
    for path in paths(SMALL):
        for junk in (None, True, -1, 0, 1e308, math.nan, "", "text", [], [[]], {}, {"effect": 1}):
            try:
                model = AdditiveModel.from_json(changed(path, junk))
            except InvalidModel:
                continue
            assert 0 <= model.score_row({"glucose": 150, "age": 40}).risk <= 1


def test_serving_loads_neither_django_nor_the_training_libraries():
    script = "import sys, predictions.scoring.assess, predictions.scoring.starters; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"django", "pandas", "scipy", "sklearn"} & set(loaded)
