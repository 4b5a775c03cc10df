from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from mlops.lab.models import DataSet, Run
from mlops.lab.services import runs
from tests.mlops.lab_work import finish, frozen, trained
from tests.mlops.tables import as_csv, screened
from tests.support.people import signed_in


@pytest.fixture
def client(admin):
    return signed_in(admin)


def upload(client, content):
    return client.post(reverse("lab:upload"), {"file": SimpleUploadedFile("table.csv", content)}, follow=True)


def post_as_shown(client, page, **changes):
    typed = {field.name: field.value() for field in page.context["form"] if field.value() is not None}
    return client.post(page.request["PATH_INFO"], typed | changes, follow=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"age,diabetes\n50,Yes\n", "too small"), (b"a,b\n" + b"1,0\n" * 500_001, "more than")],
    ids=["empty", "tiny", "oversized"],
)
def test_an_unusable_upload_says_why(client, content, message):
    assert message in upload(client, content).context["form"].errors["file"][0]
    assert not DataSet.objects.exists()


def test_a_file_past_the_limit_is_refused_and_none_touches_the_disk(client):
    content = as_csv(screened(130_000))
    with patch("tempfile.NamedTemporaryFile", side_effect=AssertionError):
        assert len(content) > 2_621_440 and upload(client, content).redirect_chain
        with patch("mlops.lab.services.data_sets.LARGEST_FILE", 100_000):
            assert "larger than" in upload(client, content).text


def test_an_upload_needs_its_form(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    assert upload(client, as_csv(screened())).status_code == 403


def test_a_one_class_outcome_can_be_mended(client):
    page = upload(client, as_csv(screened().assign(outcome="No")))
    assert "only one class" in post_as_shown(client, page, label="outcome").text
    post_as_shown(client, page, label="diabetes")
    assert finish(DataSet.objects.get()).rows == 400


def test_the_admins_units_outrank_the_proposal(client):
    frame = screened()
    frame["x"] = (frame.pop("glucose_mg_dl") / 18).round(1)
    post_as_shown(client, upload(client, as_csv(frame)), column_5="fbs in mmol/L", column_2="ignore")
    found = {each.name: (each.measure, each.timing) for each in runs.predictors(finish(DataSet.objects.get()))}
    assert (found["x"], found["bmi"]) == (("glucose", "fasting"), ("", ""))


def test_a_table_with_nothing_to_learn_from_returns_to_its_columns(client):
    post_as_shown(client, upload(client, as_csv(screened().assign(id=range(400))[["id", "diabetes"]])))
    assert "No column is left" in client.get(finish(DataSet.objects.get()).get_absolute_url(), follow=True).text


def test_composing_and_comparing_with_and_without_preprocessing(client, admin):
    data_set = frozen(admin)
    page = client.get(reverse("lab:compose", args=[data_set.uuid]))
    steps = {
        field.name: field.field.choices[0][0] for field in page.context["form"].steps if hasattr(field.field, "choices")
    }
    post_as_shown(client, page, **steps | {"selection": "forward", "keep": 1, "sampler": "smote", "plain_too": "on"})
    finish(data_set)
    page = client.get(reverse("lab:compare", args=[data_set.uuid]))
    [(composed, plain)] = page.context["pairs"]
    assert (composed.report["selected"], len(plain.report["selected"])) == (["glucose_mg_dl"], 5)
    assert all(row["same_folds"] for row in page.context["rows"])


def test_a_leak_that_was_put_back_never_wins_a_comparison(client, admin):
    frame = screened()
    data_set = frozen(admin, frame.assign(**{"<b>treated</b>": frame["diabetes"]}))
    honest, leaky = trained(admin, data_set), trained(admin, data_set, put_back=["<b>treated</b>"])
    assert client.get(reverse("lab:compare", args=[data_set.uuid])).context["verdict"].startswith(f"Only {honest}")
    report = client.get(leaky.get_absolute_url()).text
    assert "Do not rely on these figures" in report
    assert "<b>treated" not in report


def test_a_slow_recipe_is_refused_on_the_form(client, admin):
    page = client.get(reverse("lab:train", args=[frozen(admin).uuid]))
    with patch("mlops.ml.cost.LONGEST_RUN", 10):
        assert "too slow" in post_as_shown(client, page, recipe=["reliable-bayes", "olorunfemi-xgboost"]).text
    assert not Run.objects.exists()


def test_three_classes_have_a_report(client, admin):
    frame = screened()
    run = trained(admin, frozen(admin, frame.assign(diabetes=frame["diabetes"].mask(frame.index % 5 == 0, "Pre"))))
    assert "Really “Pre”" in client.get(run.get_absolute_url()).text


def test_the_delete_page_says_at_once_that_a_versions_table_must_be_kept(client, admin):
    data_set = frozen(admin, screened())
    runs.make_candidate(by=admin, run=trained(admin, data_set))
    page = client.get(reverse("lab:delete", args=[data_set.uuid]), follow=True)
    assert "must be kept" in page.text and "Delete for good" not in page.text
