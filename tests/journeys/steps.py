"""What people do in the browser, shared by the journeys."""

import re
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True)).first.click()


def keys(page, typed):
    """Keystrokes, in which a tab or a new line is that key."""
    for part in re.findall(r"[\t\n]|[^\t\n]+", typed):
        if part in "\t\n":
            page.keyboard.press("Tab" if part == "\t" else "Enter")
        else:
            page.keyboard.type(part)


def register(page, name, age="50", phone=""):
    """Ends on the vitals page."""
    page.goto("/")
    page.get_by_role("searchbox").fill(name)
    press(page, "Register new")
    expect(page.get_by_label("Name", exact=True)).to_have_value(name)
    page.get_by_label("Female").check()
    page.get_by_label("Age in years").fill(age)
    page.get_by_label("Phone").fill(phone)
    with page.expect_navigation():
        press(page, "Save")


def enter_vitals(page, timing=None, **values):
    for name, value in values.items():
        page.locator(f"#id_{name}").fill(value)
    if timing:
        page.get_by_label("Glucose timing").select_option(timing)
    press(page, "Save vitals")
    page.wait_for_url(re.compile(r"/visits/[^/]+/(#.*)?$"))


def open_chart(page, typed, name=None):
    page.goto("/")
    page.get_by_role("searchbox").press_sequentially(typed)
    page.locator("#found").get_by_role("link", name=name or typed).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name or typed)


def row(page, name, *texts):
    found = page.get_by_role("row").filter(has_text=name)
    for text in texts:
        found = found.filter(has_text=text)
    return found


@contextmanager
def stopped(installation, *names):
    """Freeze workers at a moment when they hold no write lock, which would stop everyone on SQLite."""
    workers = [installation.child(name) for name in names]
    with ExitStack() as held:
        for database in Path(workers[0].environ()["DIASCREEN_DATA"]).glob("*.sqlite3"):
            held.enter_context(closing(sqlite3.connect(database, timeout=60))).execute("BEGIN IMMEDIATE")
        for worker in workers:
            worker.suspend()
    try:
        yield
    finally:
        for worker in workers:
            worker.resume()
