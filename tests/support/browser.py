"""Fixtures: Chromium."""

import os
import shutil

import pytest

SCREENS = ({"width": 360, "height": 740}, {"width": 1024, "height": 768})
_FIND_FAULTS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  const faults = violations.map(({ id, help, nodes }) => `${id}: ${help}: ${nodes[0].html.slice(0, 160)}`);
  const excess = document.documentElement.scrollWidth - document.documentElement.clientWidth;
  return excess > 0 ? [...faults, `scrolls sideways: by ${excess} px`] : faults;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("install Chromium, on the PATH, for the browser journeys")
    expect.set_options(timeout=30_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop in this thread
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def open_page(browser):
    """`open_page(installation, "nurse")` is a signed-in page. A script or CSP error in it fails the test."""
    contexts, errors = [], []

    def open_(installation, username=None, password="demo"):
        contexts.append(browser.new_context(base_url=installation.url, viewport=SCREENS[-1]))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto("/")
        if username:
            page.get_by_label("User name").fill(username)
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Sign in").click()
            page.wait_for_url(lambda url: "sign-in" not in url)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not errors


def faults_of(page):
    """What axe finds, and whether the page is wider than its window."""
    from axe_playwright_python.base import AXE_SCRIPT

    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    return page.evaluate(_FIND_FAULTS)


def assert_accessible(page):
    assert not faults_of(page)
