from uuid import uuid4

from mlops.lab.models import Run
from mlops.lab.services.runs import make_candidate
from tests.mlops.lab_work import finish, frozen
from tests.support.api import Rest, codes


def test_a_run_is_started_and_followed(admin, django_assert_num_queries):
    rest, data_set = Rest(admin), str(frozen(admin).uuid)
    assert rest.ids("data-sets/") == [data_set]
    assert codes(rest.create("training-runs/", 400, data_set=uuid4())) == {"data_set": "not_found"}
    assert list(codes(rest.create("training-runs/", 400, data_set=data_set, exclude=["shoe"]))) == ["exclude"]
    run = rest.create("training-runs/", data_set=data_set, recipe="reliable-logistic", seed=3)
    assert (run["status"], run["auroc"], run["seed"]) == ("pending", None, 3)

    version = make_candidate(by=admin, run=finish(Run.objects.get()))
    with django_assert_num_queries(2):
        [done] = rest.get(f"training-runs/?status=done&data_set={data_set}")["results"]
    assert (done["id"], done["model_version"]) == (run["id"], str(version.uuid))
    assert 0.5 < done["auroc"] <= 1
    assert rest.get(f"model-versions/{version.uuid}/")["active"] is False
