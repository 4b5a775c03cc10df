from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from patients.tables.table import open_table
from tests.support.browser import assert_accessible


def check(page):
    assert_accessible(page)
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 1024, "height": 768})


def download(page, name, role="link"):
    with page.expect_download() as waiting:
        page.get_by_role(role, name=name).click()
    return [row.cells for row in open_table(waiting.value.path().read_bytes()).rows()]


def test_a_register_is_imported_exported_and_undone(demo, open_page):
    recent = datetime.now(UTC).date() - timedelta(days=2)
    register = f"""Outreach register (fictional),,,,,,,
        Date,Name of client,Sex,Age,Wt,BP,RBS (mmol/L),Remarks
        {recent},Zainab Quillfeather,F,58,110,150/95,HI,Sent to the clinic
        2024-03-14,Obinna Quillfeather,M,61,120,130/80,6.1,
        2024-03-14,Adaeze Quillfeather-Nwachukwu-Oyelaran,F,44,455 lb,120/80,5.5,
        2024-03-14,Tunde Quillfeather,M,39,115,80/120,5.0,
    """
    page = open_page(demo, "nurse")
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Patients").click()
    page.get_by_role("link", name="Import or export").click()
    check(page)
    page.get_by_label("Register").set_input_files(
        {"name": "outreach.csv", "mimeType": "text/csv", "buffer": register.encode()}
    )
    page.get_by_role("button", name="Upload").click()

    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert").filter(has_text="names no unit")).to_be_visible()
    check(page)
    page.get_by_label("Wt").select_option(label="Weight, lb")
    page.get_by_role("button", name="Preview").click()

    expect(page.get_by_text("Preview: nothing is saved yet")).to_be_visible(timeout=120_000)
    expect(page.get_by_text("Very high glucose: HI")).to_be_visible()
    expect(page.get_by_text("Weight 455 lb is unusual.")).to_be_visible()
    check(page)
    page.get_by_role("button", name="import all").click()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible(timeout=120_000)
    check(page)
    assert [row[1] for row in download(page, "Download for Excel")] == ["Tunde Quillfeather"]

    doctor = open_page(demo, "doctor")
    expect(doctor.get_by_text("Zainab Quillfeather").first).to_be_visible()
    doctor.goto("/export/")
    check(doctor)
    assert sum("Quillfeather" in row[2] for row in download(doctor, "Download", "button")) >= 6

    page.get_by_role("link", name="Undo").click()
    check(page)
    page.get_by_role("button", name="Undo the import").click()
    expect(page.get_by_text("Its visits and results are voided. The patients")).to_be_visible(timeout=120_000)
    check(page)
    doctor.goto("/")
    expect(doctor.get_by_text("Zainab Quillfeather")).to_have_count(0)
