"""A locustfile, which `benchmarks.clinic_run` starts: clinicians who keep Today open and do something every 10 s.

One action in five is a save: the vitals form, its post, the visit's page and the polls for its score. The pace is
fixed, so a slow answer does not thin the load.
"""

import json
import os
import random
import re
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import gevent
from locust import FastHttpUser, events, task

from benchmarks.page_requests import READS, vitals

CAST = json.loads(Path(os.environ["CAST"]).read_text())
ACTIONS = {"Search: whole name": 15, "Search: half typed": 15, "Chart": 25, "Today": 15, "Recall": 7, "Dashboard": 3}
times = defaultdict(list, {"Crowd errors": []})


@events.request.add_listener
def keep(name, response_time, exception, **_):
    times["Crowd errors" if exception else f"Crowd: {name}"].append(response_time)


@events.user_error.add_listener
def keep_fault(**_):
    times["Crowd errors"].append(0)


@events.quitting.add_listener
def write(**_):
    Path(CAST["results"]).write_text(json.dumps(times))


def every(seconds, work, *arguments):
    due = time.monotonic() + random.uniform(0, seconds)
    while True:
        gevent.sleep(max(0, due - time.monotonic()))
        work(*arguments)
        due += seconds


class Clinician(FastHttpUser):
    def on_start(self):
        self.who = SimpleNamespace(**CAST["staff"].pop())
        self.polls = [
            gevent.spawn(every, seconds, self.send, "polls", "GET", path, None, True)
            for path, seconds in (("/waiting/", 5), ("/waiting/own/", 60))
        ]

    def on_stop(self):
        gevent.killall(self.polls)

    @task
    def work(self):
        every(10, self.act)

    def act(self):
        patient = SimpleNamespace(**random.choice(CAST["patients"]))
        if random.random() < 0.2:
            self.save(patient)
            return
        [name] = random.choices(list(ACTIONS), ACTIONS.values())
        request = READS[f"Today: {self.who.role}" if name == "Today" else name][1](patient, random)
        self.send(name.partition(":")[0].lower(), *request, is_fragment=name.startswith("Search"))

    def save(self, patient):
        method, path, form = vitals(patient, random)
        self.send("vitals form", "GET", path, None)
        if visit := self.send("save", method, path, form).headers.get("Location"):
            page = self.send("result", "GET", visit, None).text
            while waiting := re.search(r'id="outcome"[^>]* hx-get="([^"]+)"', page or ""):
                gevent.sleep(0.25)
                page = self.send("result", "GET", waiting[1], None, is_fragment=True).text

    def send(self, name, method, path, form, is_fragment=False):
        headers = self.who.headers | ({"HX-Request": "true"} if is_fragment else {})
        options = {"data": form, "headers": headers, "allow_redirects": False, "catch_response": True}
        with self.client.request(method, path, name=name, **options) as response:
            is_right = response.status_code == 200 or (response.status_code, name) == (302, "save")
            response.success() if is_right and not response.headers.get("HX-Refresh") else response.failure("refused")
        return response
