"""From an empty installation to a doctor reading a risk, on a single PC and on Postgres with Redis."""

import re

from playwright.sync_api import expect

from tests.journeys.steps import keys, press, row, stopped
from tests.support.browser import assert_accessible

FIRST, OWN = "first words together", "my own long phrase"


def set_up(page):
    expect(page.get_by_role("heading", level=1)).to_have_text("Welcome to DiaScreen")
    assert_accessible(page)
    page.get_by_label("Facility name").fill("Hilltop Clinic")
    page.get_by_label("Time zone").select_option("Africa/Lagos")
    page.get_by_label("Glucose and cholesterol in").select_option("mg/dL")
    page.get_by_label("Your full name").fill("Grace Bello")
    page.get_by_label("User name").fill("grace")
    page.get_by_label("Password", exact=True).fill(OWN)
    page.get_by_label("The same again").fill(OWN)
    press(page, "Start")
    key = page.locator("#key").inner_text().replace(" ", "")
    press(page, "I have it on paper")
    page.get_by_role("textbox").fill(key[-8:])
    press(page, "Confirm")


def add_user(page, username, role):
    page.goto("/users/")
    press(page, "Add a user")
    page.get_by_label("Full name").fill(f"{role} One")
    page.get_by_label("User name").fill(username)
    page.get_by_label(role, exact=True).check()
    page.get_by_label("First password").fill(FIRST)
    page.get_by_label("The same again").fill(FIRST)
    press(page, "Save")
    expect(page.get_by_text("User added.")).to_be_visible()


def first_sign_in(page):
    page.get_by_label("Current password").fill(FIRST)
    page.get_by_label("New password").fill(OWN)
    page.get_by_label("The same again").fill(OWN)
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Today")
    return page


def test_register_vitals_result_and_the_doctors_view(installation, open_page):
    with installation.running("serve"):
        admin = open_page(installation)
        set_up(admin)
        add_user(admin, "nora", "Nurse")
        add_user(admin, "dayo", "Doctor")
        nurse, doctor = (first_sign_in(open_page(installation, name, FIRST)) for name in ("nora", "dayo"))
        assert_accessible(doctor)

        # From the search box on Today.
        expect(nurse.get_by_role("searchbox")).to_be_focused()
        keys(nurse, "Ngozi Eze\t\n")
        expect(nurse.get_by_label("Female")).to_be_focused()
        nurse.wait_for_load_state()
        keys(nurse, "f\t61")
        nurse.locator("#id_height").focus()
        keys(nurse, "160\t95\t115\t138\t86\t80\t124\tf")
        expect(nurse.locator("[data-bmi]")).to_have_text("37.1")
        assert_accessible(nurse)
        with stopped(installation, "quick-worker"):
            nurse.locator("#id_glucose").press("Enter")
            expect(nurse.locator("#next-step")).to_contain_text("Waiting for the score")

        # Neither page is reloaded.
        expect(nurse.locator("#next-step")).to_contain_text("Flagged: needs a confirmatory test")
        row(doctor, "Ngozi Eze", "Flag to review").get_by_role("link", name="Review").click()
        risk = doctor.locator("#risk")
        expect(risk).to_contain_text(re.compile(r"High\s+\d+%\s+about"))
        expect(risk).to_contain_text("Fasting glucose 124 mg/dL raises the risk")
        assert_accessible(doctor)
        assert admin.goto(nurse.url).status == 403
    assert "Traceback" not in installation.log.read_text()
