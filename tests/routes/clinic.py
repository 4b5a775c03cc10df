from clinic.jobs import services as jobs
from tests.routes import ADMIN, STAFF

ROUTES = {"home": STAFF, "jobs:progress": ADMIN}


def arguments(staff):
    return {"job": jobs.enqueue("tidy").uuid}
