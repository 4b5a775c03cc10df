from datetime import datetime, timedelta
from uuid import uuid4

import pytest
import time_machine
from django.core.cache import cache
from django.db import transaction

from clinic.audit import services as audit
from clinic.audit import trail
from clinic.audit.models import Event
from patients.services import merging
from tests.support.people import signed_in
from tests.support.records import register


def search(client, **typed):
    return client.post("/audit/", typed, follow=True)


def test_an_admin_searches_by_person_action_and_number_and_sees_no_identity(nurse, doctor, admin):
    patient, twin, _ = register(nurse), register(nurse), register(nurse, name="Bola Eze")
    signed_in(doctor).get(twin.get_absolute_url())
    merging.merge_patients(by=nurse, kept=patient, other=twin)
    page = search(signed_in(admin), patient=patient.shown_number, who=doctor.uuid, what="chart.opened")
    assert [event.patient for event in page.context["page"].events] == [twin.uuid]
    assert not [text for text in ("Okafor", patient.number) if text in page.text + str(page.redirect_chain)]
    assert Event.objects.filter(actor=admin, action="audit.searched", patient=patient.uuid).exists()


def test_a_name_finds_nothing_and_reaches_no_url(nurse, admin):
    register(nurse)
    page = search(signed_in(admin), patient="Ada Okafor")
    assert "Names cannot be searched" in page.text and not page.redirect_chain


def test_days_are_those_of_the_facility(nurse, admin):
    for moment in ("2026-02-28 23:59+01:00", "2026-03-01 00:30+01:00", "2026-03-01 23:59+01:00"):
        with time_machine.travel(datetime.fromisoformat(moment).timestamp()):
            audit.note(nurse, "list.opened")
    office = signed_in(admin)
    assert len(search(office, since="2026-03-01", until="2026-03-01").context["page"].events) == 2
    assert "Check the year" in search(office, until="9999-12-31").text


def test_pages_miss_and_repeat_nothing(nurse, monkeypatch):
    monkeypatch.setattr(trail, "PAGE", 3)
    with time_machine.travel(timedelta(0), tick=False):
        for _ in range(7):
            audit.note(nurse, "list.opened")
    seen, before = [], ""
    while before != "None":
        page = trail.page(Event.objects.all(), before)
        seen, before = seen + [event.pk for event in page.events], str(page.before)
    assert sorted(seen) == sorted(Event.objects.values_list("pk", flat=True))


def test_a_chart_view_is_one_event_and_a_doctor_sees_who_made_it(nurse, doctor):
    patient, desk = register(nurse), signed_in(nurse)
    before = Event.objects.count()
    desk.get(patient.get_absolute_url())
    assert Event.objects.count() == before + 1
    events = signed_in(doctor).get(f"{patient.get_absolute_url()}readers/").context["page"].events
    assert [(event.actor, event.action) for event in events] == [
        (doctor, "chart.opened"),
        (nurse, "chart.opened"),
        (nurse, "patient.registered"),
    ]


def test_a_read_that_repeats_is_noted_once_in_five_minutes(nurse, doctor):
    for minutes in (0, 1, 4, 6):
        with time_machine.travel(timedelta(minutes=minutes)):
            audit.note_unless_recent(nurse, "list.opened", page="today")
    audit.note_unless_recent(doctor, "list.opened", page="today")
    audit.note_unless_recent(nurse, "list.opened", page="search")
    assert Event.objects.filter(action="list.opened").count() == 4


@pytest.mark.django_db(transaction=True)
def test_remembering_a_read_loses_no_event(nurse, django_assert_num_queries):
    def opened(patient, minutes):
        with time_machine.travel(timedelta(minutes=minutes)):
            audit.note_unless_recent(nurse, "chart.opened", patient, page="chart")
        return Event.objects.filter(action="chart.opened", patient=patient).count()

    one, other = uuid4(), uuid4()
    with transaction.atomic():
        opened(one, 0)
        transaction.set_rollback(True)
    assert (opened(one, 0), opened(other, 0)) == (1, 1)
    with django_assert_num_queries(1):  # the count alone
        assert opened(one, 1) == 1
    cache.clear()  # as in another process, which learns of the event when it is four minutes old
    assert (opened(one, 4), opened(one, 6)) == (1, 2)
