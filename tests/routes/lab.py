from mlops.lab.services import runs
from mlops.lab.urls import urlpatterns
from predictions.services.versions import active_version
from tests.mlops.lab_work import finish, frozen, trained
from tests.routes import ADMIN

ROUTES = {f"lab:{pattern.name}": ADMIN for pattern in urlpatterns}


def arguments(staff):
    data_set = frozen(staff["admin"])
    validation = finish(runs.start_validation(by=staff["admin"], subject=active_version(), data_set=data_set))
    return {
        "data_set": data_set.uuid,
        "run": trained(staff["admin"], data_set).uuid,
        "version": active_version().uuid,
        "validation": validation.uuid,
    }
