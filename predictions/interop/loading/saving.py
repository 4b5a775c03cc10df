"""Write what has been worked out for some patients, in a few queries."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from clinic.accounts.models import User
from patients.models import Measured
from patients.services import measuring, results, visits
from predictions.interop.loading import conditions
from predictions.interop.loading.chart import Chart
from predictions.interop.models import ObservationReceipt


def save_charts(by: User, charts: Sequence[Chart]) -> list[Measured]:
    """Returns the current visits and results of these patients."""
    conditions.save([chart.conditions for chart in charts])
    voided: list[Measured] = []
    new, corrections = [], []
    for chart in charts:
        chart.finish()
        voided += chart.voided_results
        for draft in chart.drafts.by_origin.values():
            if draft.stored and not draft.values:
                voided.append(draft.stored)
            elif draft.stored and draft.is_changed:
                corrections.append((draft.stored, draft.entry(chart.record.patient)))
            elif draft.is_changed:
                new.append(draft.entry(chart.record.patient))
    rows: list[Measured] = [row for chart in charts for row in chart.record.measured]
    if voided:
        measuring.void(by=by, rows=voided, reason=_("Withdrawn or amended over FHIR"))
    # Visits that speak of pregnancy go first, because it decides whether another's pressure is a danger.
    for is_asked in (True, False):
        if changed := [each for each in corrections if ("pregnant" in each[1].observations) == is_asked]:
            rows += visits.correct_visits(by=by, corrections=changed, reason=_("Sent over FHIR"))
        if entries := [entry for entry in new if ("pregnant" in entry.observations) == is_asked]:
            rows += visits.record_visits(by=by, entries=entries)
    if tests := [result for chart in charts for result in chart.new_results.values()]:
        rows += results.record_results(by=by, entries=tests)
    ObservationReceipt.objects.bulk_create(receipt for chart in charts for receipt in chart.receipts.new)
    return [row for row in rows if not row.retired_at]
