import pytest
from playwright.sync_api import expect

from tests.support.browser import SCREENS, assert_accessible


@pytest.fixture
def page(demo, open_page):
    page = open_page(demo, "admin")
    page.set_viewport_size(SCREENS[0])
    return page


def test_from_an_alert_through_retraining_and_activation_to_a_rollback(page):
    expect(page.get_by_role("heading", name="Meter B at Demo Clinic (fictional) reads glucose about")).to_be_visible()
    page.get_by_role("link", name="See the drift").click()
    expect(page.get_by_role("img", name="Demo Clinic (fictional)")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("A change that was acknowledged is still there.")).to_be_visible()

    page.get_by_role("link", name="Overview").click()
    waiting = page.get_by_role("link", name="Compare the candidate")
    shipped = waiting.get_attribute("href")
    page.get_by_role("button", name="Retrain now").click()
    expect(waiting).not_to_have_attribute("href", shipped, timeout=120_000)
    assert_accessible(page)
    waiting.click()
    expect(page.get_by_role("heading", name="You can activate this recalibration")).to_be_visible()
    expect(page.get_by_text("screenings would change band")).to_contain_text("0 of")
    assert_accessible(page)

    page.get_by_label("Why are you activating it?").fill("Closer to our own results")
    page.get_by_role("button", name="Activate this version").click()
    expect(page.get_by_role("status")).to_contain_text("now scores new visits")
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("NHANES starter (v1) is active again")
    page.get_by_role("link", name="Versions").click()
    expect(page.get_by_role("row", name="Closer to our own results")).to_contain_text("Demo Admin")
    assert_accessible(page)


def test_the_demo_has_a_filled_audit(page):
    page.goto("/models/audit/")
    expect(page.get_by_role("row", name="Everyone").first).not_to_contain_text("Needs")
    assert_accessible(page)
