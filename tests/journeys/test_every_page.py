"""Every page of every role, on a phone and on a small monitor. The pages come from the tables in tests/routes/."""

import re

import pytest
from django.conf import settings

from patients.models import Patient
from tests.support.browser import SCREENS, faults_of
from tests.support.pages import main_part
from tests.support.people import signed_in
from tests.test_routes import TABLES, arguments_of, attempt, urls_of

LONG_NAME = "Olúwadámilọ́láOlúwafúnmiláyọ̀Adébáyọ̀Ògúnlẹ́yẹ عبد الرحمن بن عبد العزيز लक्ष्मीनारायण 欧阳明月"


def pages_for(role, client, addresses):
    """With each one's main part. Not the downloads, the redirects, or the parts that a page fetches."""
    for name, url, roles in addresses:
        if role in roles:
            response, text, _ = attempt(client, "get", url)
            if response.status_code == 200 and text.lstrip().lower().startswith("<!doctype html"):
                yield name, url, re.sub(r'csrfmiddlewaretoken" value="\w+', "", main_part(response))


@pytest.fixture
def addresses(browser, live_server, nurse, doctor, admin):
    found = []
    for table in TABLES:
        values = arguments_of(table, nurse, doctor, admin)
        found += [(name, url, table.ROUTES[name]) for name, url, _ in urls_of(table, values)]
    for patient in Patient.objects.all():
        patient.name = patient.village = LONG_NAME[:80]
        patient.save()
    return found


def test_axe_finds_nothing_and_no_page_scrolls_sideways(browser, live_server, client, addresses, nurse, doctor, admin):
    faults, walked = [], {}
    for role, user in {"anonymous": None, "nurse": nurse, "doctor": doctor, "admin": admin}.items():
        visitor = signed_in(user) if user else client
        # A page that is the same for two roles is opened once.
        pages = [(name, url, main) for name, url, main in pages_for(role, visitor, addresses) if main not in walked]
        with browser.new_context(base_url=live_server.url) as context:
            if user:
                cookie = visitor.cookies[settings.SESSION_COOKIE_NAME]
                context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
            page = context.new_page()
            for name, url, main in pages:
                assert page.goto(url).ok and page.url == live_server.url + url, f"{role}, {name}"
                walked[main] = name
                for screen in SCREENS:
                    page.set_viewport_size(screen)
                    faults += [f"{role}, {name}, {screen['width']} px: {fault}" for fault in faults_of(page)]
    assert not faults, "\n".join(faults)
    assert {"accounts:sign-in", "patients:chart", "predictions:review", "lab:run"} <= set(walked.values())


def test_the_check_sees_both_kinds_of_fault(browser):
    with browser.new_context(viewport=SCREENS[0]) as context:
        page = context.new_page()
        page.set_content('<input style="width: 400px">')
        assert {"label", "scrolls sideways"} <= {fault.partition(":")[0] for fault in faults_of(page)}
