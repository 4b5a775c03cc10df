from datetime import date

from mlops.governance.models import DriftAlert
from predictions.services.versions import active_version
from tests.routes import ADMIN

_NAMES = "overview audit drift acknowledge thresholds roll-back versions import version check shadow export"
ROUTES = {f"governance:{name}": ADMIN for name in _NAMES.split()}


def arguments(staff):
    day = date(2020, 1, 1)
    alert = DriftAlert.objects.create(
        facility=staff["admin"].facility,
        **{"setting": "clinic", "kind": "level", "measure": "pulse", "is_up": True},
        **{"before": 70, "now": 80, "count": 250, "since": day, "last_seen": day},
    )
    return {"version": active_version().uuid, "alert": alert.uuid}
