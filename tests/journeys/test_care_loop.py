import re
from datetime import date, timedelta

from playwright.sync_api import expect

from tests.journeys.steps import enter_vitals, open_chart, press, register, row, stopped
from tests.support.browser import assert_accessible


def enter_result(page, name, value, taken_at=""):
    page.goto("/")
    row(page, name).get_by_role("link", name="Enter result").first.click()
    page.get_by_role("textbox", name="Fasting glucose").fill(value)
    page.get_by_role("radio", name="Laboratory").check()
    page.get_by_label("Time taken").fill(taken_at)
    press(page, "Save")
    expect(page.get_by_text("Diabetes range", exact=True)).to_be_visible()


def review(page, name, listed_as):
    page.goto("/")
    row(page, name, listed_as).get_by_role("link", name="Review").click()


def today_in(page):
    """The clinic's date, which is not this machine's everywhere."""
    page.goto("/outreach/")
    return date.fromisoformat(page.get_by_label("Date", exact=True).input_value())


def test_flagged_tested_twice_and_diagnosed(demo, open_page):
    nurse, doctor, name = open_page(demo, "nurse"), open_page(demo, "doctor"), "Tabitha Quaye"
    yesterday = today_in(nurse) - timedelta(days=1)
    register(nurse, name)
    enter_vitals(nurse, height="160", weight="80", glucose="8.2", timing="fasting")
    press(nurse, "Book test")
    press(nurse, "Book")
    expect(nurse.get_by_text("Eat nothing for at least 8 hours")).to_be_visible()
    enter_result(nurse, name, "7.9", f"{yesterday}T08:00")

    review(doctor, name, "Result to review")
    expect(doctor.get_by_text("Still needed: The same test again on another day")).to_be_visible()
    press(doctor, "Save")
    expect(doctor.get_by_text("Review saved.")).to_be_visible()
    enter_result(nurse, name, "7.0")

    review(doctor, name, "Result to review")
    press(doctor, "Record the diagnosis")
    expect(doctor.get_by_text("Two results support diabetes")).to_be_visible()
    assert_accessible(doctor)
    doctor.get_by_label("Type 2 diabetes").check()
    doctor.get_by_label("I have told the patient").check()
    press(doctor, "Save")
    expect(doctor.locator("#next-step")).to_contain_text("Bring the patient into diabetes care")

    nurse.goto("/recall/?kind=care")
    row(nurse, name).get_by_role("link", name="Record care").click()
    press(nurse, "Save")
    expect(nurse.get_by_text("✓ Seen in diabetes care")).to_be_visible()
    assert_accessible(nurse)
    nurse.goto("/recall/?kind=care")
    expect(row(nurse, name)).to_have_count(0)


def test_flagged_never_returns_and_is_recalled(demo, open_page):
    nurse, name = open_page(demo, "nurse"), "Winifred Zulu"
    day = today_in(nurse) - timedelta(days=20)
    nurse.get_by_label("Date", exact=True).fill(day.isoformat())
    nurse.get_by_label("Outreach site").fill("Ferry landing")
    nurse.get_by_label("Name", exact=True).fill(name)
    nurse.get_by_label("Female").check()
    nurse.get_by_label("Age in years").fill("about 55")
    nurse.get_by_label("Phone").fill("+44 7700 900123")
    nurse.locator("#id_glucose").fill("12.5")
    nurse.keyboard.press("Enter")
    expect(nurse.locator("#next-step")).to_contain_text("Flagged")
    expect(nurse.get_by_label("Outreach site")).to_have_value("Ferry landing")
    assert_accessible(nurse)

    press(nurse, "Recall")
    nurse.get_by_label("Why").select_option("flag")
    press(nurse, "Filter")
    listed = row(nurse, name, "13 days late", "+44 7700 900123")
    listed.get_by_role("link", name="Call").click()
    nurse.get_by_label("No answer").check()
    press(nurse, "Save")
    expect(nurse.get_by_text("Call recorded.")).to_be_visible()
    assert_accessible(nurse)
    nurse.goto("/recall/?kind=flag")
    expect(listed).to_contain_text("No answer")


def test_a_danger_reading_with_the_workers_stopped(demo, open_page):
    nurse, doctor, name = open_page(demo, "nurse"), open_page(demo, "doctor"), "Vivian Yeboah"
    register(nurse, name)
    expect(nurse.locator("#id_height")).to_be_visible()
    with stopped(demo, "quick-worker", "slow-worker"):
        enter_vitals(nurse, systolic="260/155", glucose="HI")
        expect(nurse.get_by_role("alert").filter(has_text="Very high blood pressure: 260/155")).to_contain_text("refer")
        assert_accessible(nurse)
        row(doctor, name, "Very high glucose: HI").get_by_role("link", name="Record action").click()
        doctor.get_by_label("Referred to hospital").check()
        press(doctor, "Save")
        expect(doctor.locator("#risk")).to_contain_text("has not come yet")
    expect(doctor.locator("#risk")).to_contain_text("NHANES")
    doctor.goto("/")
    expect(row(doctor, name, "Flag to review")).to_be_visible()
    expect(row(doctor, name, "Danger alert")).to_have_count(0)


def test_a_mistyped_value_is_corrected(demo, open_page):
    nurse, doctor, name = open_page(demo, "nurse"), open_page(demo, "doctor"), "Ursula Xaba"
    register(nurse, name, age="30")
    enter_vitals(nurse, height="165", weight="58", glucose="14.8", timing="fasting")
    expect(row(doctor, name, "Flag to review")).to_be_visible()
    press(nurse, "Correct")
    nurse.get_by_label("Reason").fill("Typed a 1 too many")
    enter_vitals(nurse, glucose="4.8")
    expect(nurse.locator("#next-step")).to_contain_text(re.compile("No test needed now|Offer a random check"))
    expect(nurse.get_by_text("Typed a 1 too many")).to_be_visible()
    expect(nurse.get_by_text("Glucose 14.8 mmol/L")).to_be_visible()
    expect(row(doctor, name, "Flag to review")).to_have_count(0)


def test_two_records_are_merged(demo, open_page):
    nurse = open_page(demo, "nurse")
    register(nurse, "Theodora Wekesa")
    enter_vitals(nurse, glucose="8.2", timing="fasting")
    register(nurse, "Wekesa Theodorah", age="52", phone="+44 7700 900456")
    nurse.get_by_label("I have checked").check()
    press(nurse, "Save")
    nurse.wait_for_url("**/vitals/")
    enter_vitals(nurse, systolic="120", diastolic="80")
    old_number = re.search(r"\d{3}-\d{3}-\d{3}", nurse.locator(".banner").inner_text())[0]

    press(nurse, "Patients")
    press(nurse, "Likely duplicates")
    row(nurse, "Theodora Wekesa").get_by_role("link", name="Compare").click()
    expect(nurse.get_by_role("heading", level=1)).to_have_text("Are these the same person?")
    assert_accessible(nurse)
    press(nurse, "Merge them")
    expect(nurse.get_by_text("Saved.", exact=True)).to_be_visible()

    nurse.goto("/")
    expect(nurse.get_by_role("searchbox")).to_be_focused()
    nurse.keyboard.type(f"{old_number}\n")  # as a scanner does
    expect(nurse.get_by_role("heading", level=1)).to_have_text("Theodora Wekesa")
    expect(nurse.locator("#next-step")).to_contain_text("Fasting glucose 8.2 mmol/L")
    expect(nurse.get_by_role("cell", name="120/80")).to_be_visible()
    open_chart(nurse, "Theodorah", "Theodora Wekesa")


def test_each_printout_fits_one_page(demo, open_page):
    nurse, doctor = open_page(demo, "nurse"), open_page(demo, "doctor")
    open_chart(nurse, "Samuel Tariq Oyelaran")
    chart = nurse.url
    for _ in range(3):
        nurse.goto(f"{chart}vitals/")
        for label in ("Unusual thirst", "Passing much urine", "Chest pain"):
            nurse.get_by_label(label).check()
        enter_vitals(nurse, weight="91", waist="110", systolic="210/120", pulse="90", glucose="19", timing="fasting")
        nurse.goto(f"{chart}send-to-doctor/")
        nurse.get_by_label("Why should").fill("A long note. " * 60)
        press(nurse, "Send")
    nurse.goto(f"{chart}order/")
    press(nurse, "Book")
    nurse.wait_for_url(re.compile("instructions"))
    pages = (
        *(chart + name for name in ("card/", "slip/", "referral/", "report/")),
        nurse.url,
        "/outreach/register/",
        "/dashboard/return/",
    )
    for url in pages:
        doctor.goto(url)
        for paper in ("A4", "Letter"):
            pdf = doctor.pdf(format=paper, landscape="register" in url)
            assert len(re.findall(rb"/Type\s*/Page\b", pdf)) == 1, f"{url} on {paper}"
