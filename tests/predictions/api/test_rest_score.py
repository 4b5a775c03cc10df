import pytest

from predictions.api.score import MOST_ROWS
from predictions.models import ModelVersion
from predictions.services.versions import activate
from tests.support.api import Rest, codes
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, LOW

PERSON = {"age": 60, "sex": "female"}


def test_one_row_gets_its_risk_reasons_and_next_step(doctor):
    score = Rest(doctor).post("score/", **PERSON, **HIGH_BY_MODEL)
    assert (score["band"], score["provisional"], score["next_step"]["tone"]) == ("high", True, "high")
    assert 0.03 <= score["risk"] < 1 and "glucose" in score["missing"]
    assert "Diabetes in the close family raises the risk" in [reason["text"] for reason in score["reasons"]]


def test_many_rows_score_as_each_does_alone_and_a_bad_one_stops_nothing(doctor):
    rest, good = Rest(doctor), [PERSON | LOW, PERSON | HIGH_BY_RULE, PERSON | HIGH_BY_MODEL, {"age": 15}]
    bad = PERSON | {"height": "1.7 cm", "glucose": "HI"}
    first, second, *scores = rest.send("post", "score/", [bad, 7, *good], 200)
    for score, row in zip(scores, good, strict=True):
        alone = rest.post("score/", **row)
        assert score["risk"] == pytest.approx(alone["risk"])
        assert all(score[key] == alone[key] for key in alone.keys() - {"risk", "reasons"})
        assert [reason["text"] for reason in score["reasons"]] == [reason["text"] for reason in alone["reasons"]]
    assert (codes(first), codes(second)) == ({"height": "invalid"}, {None: "invalid"})
    assert (first["risk"], first["band"], first["alerts"][0]["code"]) == (None, "high", "glucose_high")
    assert rest.post("score/", 400, **bad) == {"errors": first["errors"], "alerts": first["alerts"]}


def test_a_refused_row_is_never_called_low(doctor):
    [score] = Rest(doctor).send("post", "score/", [PERSON | LOW | {"glucose": "15 mg/dL"}], 200)
    assert (codes(score), score["band"], score["next_step"]) == ({"glucose": "confirm"}, None, None)


def test_a_child_gets_no_score_but_is_flagged(doctor):
    score = Rest(doctor).post("score/", age=15, glucose="15 mmol/L")
    assert (score["not_scored"], score["risk"], score["band"]) == ("child", None, "high")


def test_a_nurse_gets_no_risk(nurse, admin):
    assert not Rest(nurse).post("score/", **PERSON, **LOW).keys() & {"risk", "band", "model_band", "reasons"}
    assert Rest(admin).post("score/", **PERSON, **LOW)["band"] == "low"


def test_it_follows_the_facilitys_criteria_and_the_active_model(doctor, admin, facility):
    rest, row = Rest(doctor), PERSON | LOW | {"glucose": "5.8 mmol/L"}
    before = rest.post("score/", **row)
    facility.criteria = "who"
    facility.save()
    other = ModelVersion.objects.get(is_active=False)
    activate(by=admin, version=other, reason="Test")
    after = rest.post("score/", **row)
    assert (len(before["flags"]), after["flags"]) == (1, [])
    assert after["model_version"] == str(other.uuid) and after["risk"] != before["risk"]


def test_nothing_is_stored(doctor, django_assert_max_num_queries):
    rest = Rest(doctor)
    rest.post("score/", **PERSON, **LOW)
    with django_assert_max_num_queries(2) as made:
        rest.send("post", "score/", [PERSON | LOW] * MOST_ROWS, 200)
    assert all(query["sql"].startswith("SELECT") for query in made.captured_queries)


def test_input_past_the_limits_is_refused(doctor):
    for body, status in (([{}] * (MOST_ROWS + 1), 400), ({"age": " " * 1_000_000}, 413)):
        assert codes(Rest(doctor).send("post", "score/", body, status)) == {None: "too_large"}
