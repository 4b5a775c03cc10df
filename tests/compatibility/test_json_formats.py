"""Each dataclass that is stored as JSON reads and writes a fixed text."""

import json
from collections import Counter
from dataclasses import dataclass

import pytest

from clinic.serialization import JSON_FORMATS, declare_json_format, deserialize_dataclass, serialize_dataclass
from mlops.ml.data import Action, Cause, Feature, Finding
from mlops.ml.fitting import Calibration
from mlops.ml.intervals import Estimate
from mlops.ml.monitoring.drift import Change, Place
from mlops.ml.monitoring.gate import Check, Verdict
from mlops.ml.monitoring.retraining import Line
from mlops.ml.ranking import Association
from mlops.ml.recipes.recipe import Recipe
from patients.imports import outcome
from patients.imports.source import Choices
from patients.tables.layout import Column, Question
from predictions.interop.serving.answers import _Asked
from predictions.scoring.model import Cutoffs

QUESTION = Question("unit", "glucose", "Which unit?", ["mg/dL"])
LOCATION = Place(1, "meter", "A")
# (instance, format version, stored text)
CASES = [
    (QUESTION, 1, '{"setting": "unit", "about": "glucose", "text": "Which unit?", "answers": ["mg/dL"]}'),
    (
        Column(2, "FBS", "glucose", "mg/dL", 100, True, 3, {"a": "b"}, "dmy", False, {"0": ""}, question=QUESTION),
        1,
        '{"index": 2, "name": "FBS", "key": "glucose", "unit": "mg/dL", "scale": 100, "unit_from_values": true, '
        '"unit_column": 3, "implied": {"a": "b"}, "date_order": "dmy", "carried_down": false, "codes": {"0": ""}, '
        '"may_hide_symptoms": false, "examples": [], "note": "", "question": {"setting": "unit", "about": "glucose", '
        '"text": "Which unit?", "answers": ["mg/dL"]}}',
    ),
    (
        Choices("Sheet", "utf-8", {"A": "name"}, {"B": "kg"}, {"C": {"1": "male"}}, "dmy", "2025-03-04", False, True),
        1,
        '{"sheet": "Sheet", "encoding": "utf-8", "columns": {"A": "name"}, "units": {"B": "kg"}, "codes": {"C": {"1":'
        ' "male"}}, "date_order": "dmy", "date": "2025-03-04", "results": false, "unusual_confirmed": true}',
    ),
    (
        outcome.Outcome(
            Counter(rows=2),
            ["Name"],
            [outcome.Rejection(2, "A", "No sex", ["A"])],
            *([outcome.Finding(line, "B", "Text", "id")] for line in (3, 4, 5, 6)),
        ),
        1,
        '{"counts": {"rows": 2}, "headers": ["Name"], "rejected": [[2, "A", "No sex", ["A"]]], "dangers": [[3, "B", '
        '"Text", "id"]], "unusual": [[4, "B", "Text", "id"]], "examples": [[5, "B", "Text", "id"]], "kept": [[6, "B",'
        ' "Text", "id"]]}',
    ),
    (
        _Asked([["name", "a"]], 5, "date", True, [1, "cursor", 2]),
        1,
        '{"filters": [["name", "a"]], "count": 5, "sort": "date", "wants_total": true, "start": [1, "cursor", 2]}',
    ),
    (Cutoffs(0.1, 0.3), 1, '{"medium": 0.1, "high": 0.3}'),
    (
        Feature("Sex", "sex", ("F", "M"), "fasting"),
        1,
        '{"name": "Sex", "measure": "sex", "categories": ["F", "M"], "timing": "fasting"}',
    ),
    (
        Finding(Cause.CONSTANT, Action.LEFT_OUT, "Text", "site"),
        1,
        '{"cause": "constant", "action": "left_out", "message": "Text", "column": "site"}',
    ),
    (Calibration(0.1, 0.9, 0.2), 1, '{"intercept": 0.1, "slope": 0.9, "margin": 0.2}'),
    (Estimate(0.5, 0.4, 0.6), 1, '{"value": 0.5, "low": 0.4, "high": 0.6}'),
    (LOCATION, 1, '{"facility": 1, "setting": "meter", "meter": "A"}'),
    (
        Change(LOCATION, "shift", "glucose", 5.0, 6.0, 0.5, 40, 20000),
        1,
        '{"place": {"facility": 1, "setting": "meter", "meter": "A"}, "kind": "shift", "measure": "glucose", '
        '"before": 5.0, "now": 6.0, "size": 0.5, "count": 40, "since": 20000}',
    ),
    (
        Check("sanity", Verdict.PASSED, "Text", True),
        1,
        '{"name": "sanity", "verdict": "passed", "text": "Text", "is_remark": true}',
    ),
    (Line(0.2, 0.8), 1, '{"intercept": 0.2, "slope": 0.8}'),
    (Association(3.5, 0.01, 0.2), 1, '{"statistic": 3.5, "p_value": 0.01, "strength": 0.2}'),
    (
        Recipe("name", "logistic", "Title", parameters={"C": 2}, space={"C": [1, 2]}),
        1,
        '{"name": "name", "estimator": "logistic", "title": "Title", "outliers": "none", "imputer": "median", '
        '"encoder": "one-hot", "scaler": "standard", "selection": "none", "keep": 6, "sampler": "none", "search": '
        '"none", "trials": 4, "inner_folds": 3, "threshold": "sensitivity", "parameters": {"C": 2}, "space": {"C": '
        "[1, 2]}}",
    ),
]


@pytest.mark.parametrize(("instance", "version", "text"), CASES, ids=[type(case[0]).__name__ for case in CASES])
def test_dataclass_matches_pinned_json(instance, version, text):
    assert JSON_FORMATS[type(instance)].version == version
    assert json.dumps(serialize_dataclass(instance)) == text
    assert deserialize_dataclass(type(instance), json.loads(text)) == instance


def test_every_declared_format_is_pinned():
    declared = {cls for cls in JSON_FORMATS if cls.__module__ != __name__}
    assert declared == {type(case[0]) for case in CASES}


def test_renamed_field_without_mapping_raises():
    with pytest.raises(TypeError, match=r"\['index', 'place'\]"):

        @declare_json_format("place", version=1)
        @dataclass
        class Cell:
            index: int


@declare_json_format("place", "text", version=2, attributes={"place": "index"})
@dataclass
class RenamedCell:
    index: int
    text: str = "default"


def test_renamed_field_keeps_stored_key():
    assert serialize_dataclass(RenamedCell(3, "a")) == {"place": 3, "text": "a"}
    assert deserialize_dataclass(RenamedCell, {"place": 3}) == RenamedCell(3, "default")


def test_undeclared_key_raises():
    with pytest.raises(ValueError, match=r"version 2 of RenamedCell has no keys \['index'\]"):
        deserialize_dataclass(RenamedCell, {"index": 3})
