from clinic.jobs import services as jobs
from tests.routes import ADMIN, PUBLIC

ROUTES = {
    **{f"operations:{name}": PUBLIC for name in ("health", "ready", "metrics", "certificate")},
    **{f"operations:{name}": ADMIN for name in ("system", "retry", "back-up", "download", "recovery-key")},
}


def arguments(staff):
    return {"job": jobs.enqueue("tidy").uuid}
