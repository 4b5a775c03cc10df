from playwright.sync_api import expect

from tests.mlops.tables import as_csv, screened
from tests.support.browser import SCREENS, assert_accessible


def test_from_a_table_to_a_candidate_version(demo, open_page):
    frame = screened(600)
    frame = frame.assign(folder=range(600), shoe=frame["age"] % 7, on_tablets=frame["diabetes"])
    page = open_page(demo, "admin")
    page.set_viewport_size(SCREENS[0])
    page.get_by_role("link", name="Training", exact=True).click()
    page.get_by_role("link", name="Upload a table").click()
    page.get_by_label("Table").set_input_files({"name": "camp.csv", "mimeType": "text/csv", "buffer": as_csv(frame)})
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_label("glucose_mg_dl")).to_have_value("glucose in mg/dL")
    assert_accessible(page)
    page.get_by_role("button", name="Confirm and check the table").click()

    expect(page.get_by_text("“on_tablets” alone gives the outcome")).to_be_visible(timeout=90_000)
    assert_accessible(page)
    page.get_by_role("button", name="Train a model for the clinic").click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Run it again").click()
    expect(page.get_by_text("This model tells people apart")).to_be_visible(timeout=90_000)
    assert_accessible(page)

    page.get_by_role("button", name="Keep as a candidate version").click()
    expect(page.get_by_text("The active model has not changed.")).to_be_visible()
    expect(page.get_by_role("heading", name="Lab run")).to_be_visible()
    assert_accessible(page)
