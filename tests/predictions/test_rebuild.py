from datetime import date

import pytest
from django.db.models import F

from predictions import dashboard
from predictions.models import MonthlyCount, PendingRebuild, WorkItem
from predictions.services import refresh
from tests.support.records import HIGH_BY_RULE, LOW, add_visit, register, run_jobs


def test_rebuild_mends_counts_that_are_wrong_missing_or_made_up(nurse):
    for sex, age, typed in (("female", 30, LOW), ("male", 60, HIGH_BY_RULE), ("female", 70, HIGH_BY_RULE)):
        add_visit(nurse, register(nurse, sex=sex, age=age), **typed)
    run_jobs()
    counts = MonthlyCount.objects.all()
    right = dashboard.grouped(counts, "month", "sex", "age_band")
    counts.filter(sex="male").delete()
    counts.update(flagged=F("flagged") + 3)
    counts.create(facility=nurse.facility, month=date(2020, 1, 1), site_id=0, sex="male", age_band="x", screened=9)
    assert refresh.rebuild() == len(right) == 3
    assert dashboard.grouped(counts, "month", "sex", "age_band") == right


def test_interrupted_pending_rebuild_resumes_after_last_batch(nurse, monkeypatch):
    for _index in range(3):
        add_visit(nurse, register(nurse), systolic=176, diastolic=106)
    run_jobs()
    WorkItem.objects.all().delete()
    PendingRebuild.objects.create()
    monkeypatch.setattr(refresh, "BATCH", 1)

    def fail_in_second_batch(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        refresh.finish_pending_rebuild(fail_in_second_batch)
    reports = []
    refresh.finish_pending_rebuild(lambda *counts: reports.append(counts))
    assert reports == [(2, 3), (3, 3)] and not PendingRebuild.objects.exists()
    assert WorkItem.objects.filter(kind="high_pressure").count() == 3
