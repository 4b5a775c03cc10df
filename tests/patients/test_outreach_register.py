"""The date and site of an outreach register, and the list of its entries."""

from datetime import datetime, time, timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from clinic.accounts.models import Facility
from clinic.audit.models import Event
from patients.models import Visit
from patients.services import measuring
from patients.services.visits import site_named
from patients.views import outreach_entries
from tests.support.forms import Markup
from tests.support.pages import confirm, fields_of, fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import add_visit, register

OUTREACH, ENTRIES = reverse("patients:outreach"), reverse("patients:outreach-entries")
ADA = {"name": "Ada Okafor", "sex": "female", "age": "45", "pulse": "70"}
MUSA = {"name": "Musa Bello", "sex": "male", "age": "60", "pulse": "80"}


@pytest.fixture
def client(nurse):
    return signed_in(nurse)


def test_old_date_is_confirmed_once_for_each_register(client, facility):
    last_year = facility.today() - timedelta(days=365)
    question = fill_in(client, OUTREACH, **ADA, date=last_year)
    assert "is 365 days ago" in text_of(question) and not Visit.objects.exists()
    confirm(client, OUTREACH, question)
    assert "Saved: Musa Bello" in text_of(fill_in(client, OUTREACH, **MUSA))
    assert [visit.date for visit in Visit.objects.all()] == [last_year] * 2
    assert "is 366 days ago" in text_of(fill_in(client, OUTREACH, **MUSA, date=last_year - timedelta(days=1)))


@pytest.mark.parametrize(("days_ago", "expected_count"), [(30, 1), (31, 0)])
def test_date_needs_confirmation_after_30_days(client, facility, days_ago, expected_count):
    fill_in(client, OUTREACH, **ADA, date=facility.today() - timedelta(days=days_ago))
    assert Visit.objects.count() == expected_count


def test_date_site_and_meter_survive_opening_slip_and_visit(client, facility):
    typed = {"date": str(facility.today() - timedelta(days=2)), "site": "Market", "meter": "Meter 2"}
    fill_in(client, OUTREACH, **ADA, **typed)
    visit = Visit.objects.get()
    client.get(reverse("predictions:slip", args=[visit.patient.uuid]))
    client.get(visit.get_absolute_url())
    page = client.get(OUTREACH)
    assert typed.items() <= fields_of(page).items() and "Not today" in text_of(page)
    assert "Market Patient Readings" in text_of(client.get(ENTRIES))


@pytest.mark.parametrize(("start", "elapsed"), [(time(9), timedelta(hours=2)), (time(23, 58), timedelta(minutes=5))])
def test_register_expires_when_idle_or_at_midnight(nurse, facility, settings, start, elapsed):
    settings.IDLE_LOCK = timedelta(hours=10)
    with time_machine.travel(datetime.combine(facility.today(), start, facility.zone)) as clock:
        client = signed_in(nurse)
        assert "Saved:" in text_of(
            fill_in(client, OUTREACH, **ADA, date=facility.today() - timedelta(2), site="Market")
        )
        clock.shift(elapsed)
        assert {"date": str(facility.today()), "site": ""}.items() <= fields_of(client.get(OUTREACH)).items()


def test_list_shows_readings_alerts_and_correction_links_of_date_and_site(client, nurse, facility, make_user):
    market = site_named(facility, "Market")
    visit = add_visit(nurse, register(nurse), site=market, systolic=230, diastolic=125)
    add_visit(nurse, register(nurse, "At Clinic"), pulse=70)
    add_visit(nurse, register(nurse, "Earlier Day"), site=market, days_ago=1, pulse=70)
    voided = add_visit(nurse, register(nurse, "Voided Entry"), site=market, pulse=70)
    measuring.void(by=nurse, rows=[voided], reason="Mistake")
    stranger = make_user("stranger", "nurse", facility=Facility.objects.create(name="Other", time_zone="Africa/Lagos"))
    add_visit(stranger, register(stranger, "Other Facility"), pulse=70)
    names = ("Ada Okafor", "At Clinic", "Earlier Day", "Voided Entry", "Other Facility")

    page = client.get(ENTRIES, {"date": visit.date, "site": market.pk})

    assert [name for name in names if name in text_of(page)] == ["Ada Okafor"]
    assert "Systolic pressure 230 mmHg" in text_of(page) and "Very high blood pressure" in text_of(page)
    assert reverse("patients:correct-visit", args=[visit.origin]) in page.text
    assert Event.objects.get(action="list.opened").detail == {"page": "outreach-entries", "rows": 1}
    all_sites = text_of(client.get(ENTRIES, {"date": visit.date}))
    assert [name for name in names if name in all_sites] == ["Ada Okafor", "At Clinic"]


def test_list_pages_cover_each_entry_once(client, nurse, monkeypatch):
    monkeypatch.setattr(outreach_entries, "PAGE_SIZE", 2)
    visits = [add_visit(nurse, register(nurse), pulse=70) for _ in range(3)]
    first_links = Markup(client.get(ENTRIES).text, ENTRIES).links
    second_links = Markup(client.get(next(link for link in first_links if "before=" in link)).text, ENTRIES).links
    expected = [reverse("patients:correct-visit", args=[visit.origin]) for visit in reversed(visits)]
    assert [link for link in first_links + second_links if "correct" in link] == expected


@pytest.mark.parametrize(
    ("invalid", "expected"),
    [({"date": "soon"}, "valid date"), ({"site": "999"}, "valid choice"), ({"before": "9" * 30}, "does not exist")],
)
def test_list_reports_invalid_filter(client, facility, invalid, expected):
    assert expected in text_of(client.get(ENTRIES, {"date": facility.today()} | invalid))


def test_list_query_count_is_independent_of_row_count(client, nurse):
    def count_queries(added_count):
        for _ in range(added_count):
            add_visit(nurse, register(nurse), site=site_named(nurse.facility, "Market"), systolic=230, diastolic=125)
        client.get(ENTRIES)
        with CaptureQueriesContext(connection) as queries:
            client.get(ENTRIES)
        return len(queries)

    assert count_queries(1) == count_queries(5)


def test_list_reads_date_index_without_scan_or_sort(nurse, facility):
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:  # or an empty table is scanned
            cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off")
    plan = outreach_entries.filter_visits(nurse, facility.today(), site_named(facility, "Market"), 100).explain()
    assert "visit_by_date" in plan and "SCAN" not in plan and "TEMP B-TREE" not in plan, plan
