"""Short ways to put data sets and runs in through the lab's services."""

from contextlib import contextmanager
from unittest.mock import patch

from mlops.lab.services import data_sets, runs
from mlops.ml import work
from mlops.ml.child import Refused
from mlops.ml.data import CannotTrain
from mlops.ml.recipes.studies import find_recipe
from patients.tables.proposal import propose
from tests.mlops.tables import as_csv, screened
from tests.support.records import run_jobs


@contextmanager
def in_this_process():
    """A child spends seconds importing its libraries, so only the tests about it start one."""

    def run(task, *arguments, progress):
        try:
            return getattr(work, task)(progress, *arguments)
        except CannotTrain as refusal:
            raise Refused(str(refusal)) from None

    with patch("mlops.lab.jobs.run_in_child", run), patch("mlops.lab.services.fits.run_in_child", run):
        yield


def finish(asked):
    with in_this_process():
        run_jobs()
    return type(asked).objects.get(pk=asked.pk)


def frozen(by, frame=None, name="Register"):
    data_set = data_sets.upload(by=by, name=name, content=as_csv(screened() if frame is None else frame))
    data_sets.confirm(by=by, data_set=data_set, layout=propose(data_sets.table_of(data_set)), label="diabetes")
    return finish(data_set)


def trained(by, data_set, recipe="reliable-logistic", **choices):
    return finish(runs.start_run(by=by, data_set=data_set, recipe=find_recipe(recipe), **choices))
