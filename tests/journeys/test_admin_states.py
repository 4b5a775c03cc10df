"""The admin's pages in states that no address leads to."""

import io
import sqlite3
from contextlib import closing

import xlsxwriter
from playwright.sync_api import expect

from tests.support.authenticator import code_for
from tests.support.browser import SCREENS, assert_accessible
from tests.support.installations import Installation

LONG, PASSWORD = "Wolfeschlegelsteinhausenbergerdorff_Featherstonehaugh_Cholmondeley", "a long test password"


def press(page, name):
    page.get_by_role("button", name=name).click()


def check(page, heading):
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    assert_accessible(page)


def workbook(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for sheet in map(book.add_worksheet, sheets):
            sheet.write_row(0, 0, ["Date", "Name", "Sex", "Age", LONG])
            sheet.write_row(1, 0, ["2025-03-14", "राजेश्वरी वेंकटरामन", "F", 58, LONG])
    return {"name": f"{LONG}.xlsx", "mimeType": "application/octet-stream", "buffer": file.getvalue()}


def test_a_new_clinic_on_a_phone_with_long_names_no_workers_and_an_outage(tmp_path, open_page):
    clinic = Installation(tmp_path)
    assert clinic.run("process", "prepare").returncode == 0
    with clinic.running("process", "web"):
        page = open_page(clinic)
        page.set_viewport_size(SCREENS[0])
        press(page, "Start")
        check(page, "Not saved")
        for name, value in {"name": LONG, "username": "ngozi", "full_name": "عبد العزيز بن محمد"}.items():
            page.locator(f"[name={name}]").fill(value)
        for field in page.locator("[type=password]").all():
            field.fill(PASSWORD)
        page.get_by_label("Nurse").check()
        press(page, "Start")
        check(page, "Print the recovery key")
        for address, heading in {"/users/": "Users", "/audit/": "Audit trail", "/system/": "Background work"}.items():
            page.goto(address)
            check(page, heading)

        page.goto("/profile/authenticator/")
        page.get_by_label("six-digit").fill(code_for(page.locator("#key").inner_text()))
        page.get_by_label("Current password").fill(PASSWORD)
        press(page, "Turn on")
        check(page, "Your recovery codes")
        second = open_page(clinic)
        second.get_by_label("User name").fill("ngozi")
        second.get_by_label("Password").fill(PASSWORD)
        press(second, "Sign in")
        check(second, "Enter your code")

        page.goto("/imports/")
        page.get_by_label("Register").set_input_files(workbook("مارس", "门诊登记"))
        press(page, "Upload")
        check(page, "Choose a sheet")
        page.get_by_label("门诊登记").check()
        press(page, "Continue")
        check(page, "Check the columns")
        press(page, "Preview")
        check(page, "Preview: nothing is saved yet")
        press(page, "Import")
        expect(page.get_by_text("Waiting for its turn")).to_be_visible()
        assert_accessible(page)
        press(page, "Cancel")
        check(page, "It was stopped before the end")

        page.goto("/facilities/new/")
        page.get_by_label("Facility name").fill("Saved after the outage")
        with closing(sqlite3.connect(tmp_path / "data" / "diascreen.sqlite3", timeout=30)) as store:
            store.execute("ALTER TABLE web_submission RENAME TO away")
            press(page, "Save")
            check(page, "cannot save just now")
            store.execute("ALTER TABLE away RENAME TO web_submission")
        page.on("dialog", lambda resend: resend.accept())
        press(page, "Reload")
        expect(page.get_by_text("Saved after the outage")).to_have_count(1)
