from predictions.services.versions import active_version
from tests.routes import ADMIN, CLINICIANS, DOCTOR, STAFF, patients

_ROLES = (
    (STAFF, "dashboard dashboard-csv monthly-return"),
    (CLINICIANS, "waiting own-entries whole-list recall call score-again slip referral outcome"),
    (DOCTOR, "review diagnose report try"),
    (DOCTOR | ADMIN, "active-model model"),
)
ROUTES = {f"predictions:{name}": roles for roles, names in _ROLES for name in names.split()}


def arguments(staff):
    return patients.arguments(staff) | {"version": active_version().uuid, "name": "tests"}
