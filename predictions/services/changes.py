"""What follows every change to a patient's record, inside its transaction."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from patients.sharing.models import Grant
from patients.sharing.services.grants import update_facility_access
from predictions.care.state import Care, load_cares
from predictions.services import random_check, refresh


def handle_patients_changed(ids: Collection[int]) -> None:
    cares = load_cares(ids)
    if random_check.cancel_obsolete(cares):
        cares = load_cares(ids)
    refresh.renew(cares)
    grants: defaultdict[tuple[int, int], list[Grant]] = defaultdict(list)
    for grant in Grant.objects.current().filter(patient__in=ids).prefetch_related("user"):
        grants[grant.patient_id, grant.facility_id or grant.user.facility_id].append(grant)
    cares_by_id = {care.patient.pk: care for care in cares}
    for (patient_id, facility_id), held in grants.items():
        update_facility_access(held, _find_urgent_since(cares_by_id[patient_id], facility_id, held))


def _find_urgent_since(care: Care, facility_id: int, grants: Sequence[Grant]) -> datetime | None:
    """Return the time of the latest finding that needs a doctor today, if the patient is at `facility_id`.

    They are there if that facility has taken emergency access, or has entered something since the earliest finding.
    """
    urgent = [action for action in care.plan.actions if action.is_on_today and action.urgency.is_for_today]
    if not urgent or facility_id == care.patient.facility_id:
        return None
    first = min(action.since for action in urgent)
    is_there = (
        any(grant.is_emergency for grant in grants)
        or any(action.facility_id == facility_id for action in urgent)
        or any(row.facility_id == facility_id and row.taken_at >= first for row in care.record.measured)
    )
    return max(action.since for action in urgent) if is_there else None
