"""Test a random few of those not flagged: the only way to learn how many cases the model misses."""

import random
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.audit import services as audit
from patients.clinical.flags import Band
from patients.models import LabOrder, LabTest
from patients.services.changes import add
from predictions.care.episodes import episodes
from predictions.care.state import Care
from predictions.models import RandomCheck

dice = random.Random()


def draw(cares: Sequence[Care]) -> bool:
    """One draw for each scored, unflagged, live episode that has had none. True if anyone was chosen."""
    anyone = False
    for care in cares:
        patient, found = care.patient, episodes(care)
        if not found or patient.died_on or care.has_diabetes or care.open_findings or care.record.open_orders:
            continue
        episode = found[-1]
        scored = [screened.visit for screened in episode.visits if screened.risk is not None and screened.is_score_live]
        is_settled = all(screened.is_done for screened in episode.visits)
        if episode.check or episode.results or episode.was_flagged or not scored or not is_settled:
            continue
        percent = patient.facility.random_check_percent
        check = RandomCheck(patient=patient, visit_origin=scored[0].origin, date=scored[0].date, percent=percent)
        if dice.random() * 100 < percent:
            due = patient.facility.today() + timedelta(days=1)
            check.order = LabOrder(patient=patient, test=LabTest.FASTING, due=due, reason=LabOrder.Reason.RANDOM_CHECK)
            add(None, "order.placed", check.order)
            anyone = True
        add(None, "random_check.drawn", check)
        care.checks.append(check)
    return anyone


def cancel_obsolete(cares: Sequence[Care]) -> bool:
    """Cancel each open check whose visit has since been voided, flagged or found unfit for a score. True if any was."""
    obsolete = [
        order
        for care in cares
        for check in care.checks
        for order in (care.record.open_orders if check.order_id else ())
        if order.pk == check.order_id and _is_obsolete(care, check)
    ]
    for order in obsolete:
        order.closure, order.retired_at = LabOrder.Closure.CANCELLED, timezone.now()
        order.retired_reason = _("The visit for which it was drawn has changed")
        order.save(update_fields=["closure", "retired_at", "retired_reason"])
    if obsolete:
        audit.record(None, "order.cancelled", obsolete)
    return bool(obsolete)


def _is_obsolete(care: Care, check: RandomCheck) -> bool:
    if any(review.order_id == check.order_id for review in care.reviews):  # a doctor has since chosen this test
        return False
    visits = [s for s in care.visits if s.visit.origin == check.visit_origin or s.visit.date == check.date]
    return not visits or any(
        s.computed_band == Band.HIGH or s.is_known_diabetic or (s.is_done and s.risk is None) for s in visits
    )
