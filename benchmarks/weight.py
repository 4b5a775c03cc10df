"""What a page costs on a slow link, in Chromium against `diascreen demo`.

Weight: the roles follow links from Today and open one page of every route that they meet, with no cache. Every
byte received until the page has loaded counts, headers included. Time: from asking for a page until it is painted and
its scripts have run, under DevTools' two 3G presets, with an empty cache and then with a full one. Search is timed
from the last key to the list of names.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

import django
from django.urls import resolve
from playwright.sync_api import sync_playwright

from benchmarks.report import figure
from tests.support.installations import Installation

MOST_KB = 150
# Bytes a second, ms added to each request, and the seconds that we call usable for a first load.
LINKS = {"Fast 3G": (180_000, 562.5, 3), "Slow 3G": (50_000, 2000, 10)}
PATIENT = "Samuel Tariq Oyelaran"
UNLINKED = ("/patients/new/", "/api/v1/docs/")  # reached by a button, or by its address
USABLE = """async () => {
  await new Promise((painted) => new PerformanceObserver(painted).observe({ type: "paint", buffered: true }));
  const [{ domContentLoadedEventEnd }] = performance.getEntriesByType("navigation");
  return Math.max(domContentLoadedEventEnd, ...performance.getEntriesByType("paint").map((at) => at.startTime)) / 1000;
}"""


class Tab:
    def __init__(self, browser, url, role=None):
        self.page = browser.new_context(base_url=url).new_page()
        self.page.set_default_timeout(120_000)
        self.devtools, self.received = self.page.context.new_cdp_session(self.page), []
        self.devtools.send("Network.enable")
        self.devtools.on("Network.loadingFinished", lambda event: self.received.append(event["encodedDataLength"]))
        if role:
            self.page.goto("/")
            self.page.get_by_label("User name").fill(role)
            self.page.get_by_label("Password").fill("demo")
            with self.page.expect_navigation():
                self.page.keyboard.press("Enter")

    def empty_cache(self):
        self.page.goto("about:blank")
        self.devtools.send("Network.clearBrowserCache")

    def throttle(self, speed, latency):
        link = {"offline": False, "latency": latency, "downloadThroughput": speed, "uploadThroughput": speed / 2}
        self.devtools.send("Network.emulateNetworkConditions", link)

    def seconds_to_open(self, url):
        self.page.goto(url)
        return self.page.evaluate(USABLE)

    def seconds_to_find(self):
        began = time.perf_counter()
        self.page.get_by_role("searchbox").fill(PATIENT)
        self.page.wait_for_function("() => document.querySelector('#found a')")
        return time.perf_counter() - began


def weights(tab, base, most, seen):
    """kB by route, for Today and the routes that are not yet in `seen`."""
    waiting, found = [f"{base}{path}" for path in ("/", *UNLINKED)], {}
    seen.discard("home")
    tab.devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})
    while waiting and len(found) < most:
        url = waiting.pop(0)
        if not url.startswith(base) or (route := resolve(urlsplit(url).path).view_name) in seen:
            continue
        seen.add(route)
        answer = tab.page.request.get(url)
        if answer.ok and "text/html" in answer.headers["content-type"] and "content-disposition" not in answer.headers:
            tab.received.clear()
            tab.page.goto(url)
            links = tab.page.evaluate("[...document.links].map((link) => link.href)")
            found[resolve(urlsplit(tab.page.url).path).view_name] = sum(tab.received) / 1000
            waiting += [urldefrag(link).url for link in links]
    tab.devtools.send("Network.setCacheDisabled", {"cacheDisabled": False})
    tab.page.goto("about:blank")  # or it would go on polling
    return found


def time_pages(tabs, links):
    nurse = tabs["nurse"]
    nurse.page.goto("/")
    nurse.seconds_to_find()
    chart = nurse.page.locator("#found a").first.get_attribute("href")
    pages = {"Sign-in": "/sign-in/", "Today": "/", "Search": "/patients/", "Vitals": f"{chart}vitals/", "Chart": chart}
    for link in links:
        speed, latency, usable = LINKS[link]
        for name, url in pages.items():
            tab = tabs[None] if name == "Sign-in" else nurse
            tab.throttle(speed, latency)
            tab.empty_cache()
            first, later = tab.seconds_to_open(url), tab.seconds_to_open(url)
            measured = f"{first:.1f} s; later loads {later:.1f} s"
            measured += f"; names in {tab.seconds_to_find():.1f} s" if name == "Search" else ""
            figure(f"{name} usable on {link}, first load", measured, f"under {usable} s", first < usable)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="three pages for each role, and the faster link")
    is_quick = parser.parse_args().quick
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(Path(folder)).running("demo") as demo,
        sync_playwright() as playwright,
    ):
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # for the routes alone
        django.setup()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tabs = {role: Tab(browser, demo.url, role) for role in (None, "doctor", "nurse", "admin")}
        seen, pages = set(), 3 if is_quick else 1000
        found = [row for tab in tabs.values() for row in weights(tab, demo.url, pages, seen).items()]
        route, most = max(found, key=lambda row: row[1])
        work = f"Heaviest first load, of {len(dict(found))} kinds of page"
        figure(work, f"{most:.0f} kB ({route})", f"under {MOST_KB} kB", most < MOST_KB)
        time_pages(tabs, list(LINKS)[:1] if is_quick else LINKS)


if __name__ == "__main__":
    main()
