"""What a new patient costs the nurse, with no mouse."""

from playwright.sync_api import expect

from tests.journeys.steps import keys
from tests.support.browser import SCREENS

FIND = "Ngozi Quansah\t\n"
DETAILS = "f\t61\t08035550142\ty\t\t"
READINGS = "160\t95\t115\t138\t86\t80\t6.9\tf\t\t\t\t\t"
HISTORY = "n\tn\ty\ty\tn\tn\n"


def test_a_new_patient_with_vitals_takes_78_keys_and_two_page_loads(demo, open_page):
    nurse, loads = open_page(demo, "nurse"), []
    nurse.wait_for_load_state()
    nurse.on("load", lambda page: loads.append(page.url))
    expect(nurse.get_by_role("searchbox")).to_be_focused()
    for typed, next_focus in ((FIND, "#id_sex_0"), (DETAILS + READINGS + HISTORY, "[type=search]")):
        with nurse.expect_event("load"):
            keys(nurse, typed)
        expect(nurse.locator(next_focus)).to_be_focused()

    expect(nurse.locator("#next-step")).to_contain_text("Flagged: needs a confirmatory test")
    expect(nurse.locator(".banner")).to_contain_text("Ngozi Quansah about 61 · Female")
    saved = ["160 cm", "95 kg", "37.1 kg/m²", "115 cm", "138 mmHg", "86 mmHg", "80 /min", "6.9 mmol/L", "Fasting"]
    expect(nurse.locator("dd")).to_have_text([*saved, "Meter", "No", "No", "Yes", "Yes", "No", "No"])
    assert (len(FIND + DETAILS + READINGS + HISTORY), len(loads)) == (78, 2)

    keys(nurse, "08035550142")  # the next patient starts here
    expect(nurse.locator("#found")).to_contain_text("Ngozi Quansah")

    nurse.goto("/")
    nurse.locator("#own-entries").evaluate("list => list.scrollIntoView()")
    expect(nurse.locator("#own-entries")).to_contain_text("Ngozi Quansah")


def test_enter_in_select_saves_form(demo, open_page):
    nurse = open_page(demo, "nurse")
    nurse.goto("/patients/new/")
    expect(nurse.get_by_label("Name", exact=True)).to_be_focused()
    keys(nurse, "Zainab Tetteh\tf\t38")
    nurse.locator("#id_glucose").focus()
    keys(nurse, "5.1\tf\n")
    expect(nurse.locator("dd")).to_have_text(["5.1 mmol/L", "Fasting", "Meter"])


def test_arrows_reach_every_symptom_and_a_danger_holds_the_screen(demo, open_page):
    nurse = open_page(demo, "nurse")
    nurse.goto("/patients/new/")
    expect(nurse.get_by_label("Name", exact=True)).to_be_focused()
    keys(nurse, "Yusuf Quansah\tm\t70")
    expect(nurse.get_by_role("group", name="Pregnant now")).to_be_hidden()
    nurse.get_by_label("Unusual thirst").focus()
    nurse.keyboard.press("ArrowLeft")
    keys(nurse, " \n")
    expect(nurse.get_by_role("alert").filter(has_text="Severe headache")).to_contain_text("Tell the doctor now")
    expect(nurse.get_by_role("searchbox")).to_have_count(0)


def test_at_outreach_on_a_phone_the_last_outcome_stays_in_view(demo, open_page):
    nurse = open_page(demo, "nurse")
    nurse.set_viewport_size(SCREENS[0])
    nurse.goto("/outreach/")
    for person, glucose in (("Xolani Vilakazi\tm\t52", "12"), ("Wendell Uzor\tm\t67", "25")):
        expect(nurse.get_by_label("Name", exact=True)).to_be_focused()
        keys(nurse, person)
        nurse.locator("#id_glucose").fill(glucose)
        with nurse.expect_event("load"):
            keys(nurse, "\n")
        expect(nurse.locator("#last-entry h2").first).to_be_in_viewport()
    expect(nurse.get_by_label("Name", exact=True)).not_to_be_focused()
