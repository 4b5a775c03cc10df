"""The parts of a fault run: a small disk, and nurses who keep saving visits."""

import random
import re
import string
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import requests

from tests.support.installations import wait_for

PASSWORD = "a long fault-run password"


class Disk:
    """In memory, and seen only inside this run's mount namespace."""

    def __init__(self, folder):
        self.folder = folder
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m,mode=755", "faults", folder], check=True)

    @contextmanager
    def full(self):
        filler = self.folder / "filler"
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(2**20)):
                pass
        yield
        filler.unlink()


class Nurse(threading.Thread):
    """Registers a patient and enters vitals, through the pages. A form that fails is sent again, as by a reload."""

    def __init__(self, url, seed):
        super().__init__(daemon=True)
        self.url, self.dice, self.browser = url, random.Random(seed), requests.Session()
        self.browser.headers["Origin"] = url
        self.acknowledged, self.save_seconds, self.failures = [], [], 0
        self.may_work, self.is_between_patients = threading.Event(), threading.Lock()
        page = self.browser.get(f"{url}/sign-in/", timeout=60)
        self._post("/sign-in/", self._token(page) | {"username": "nurse", "password": PASSWORD})
        self.token = self._token(self.browser.get(f"{url}/patients/new/", timeout=60))

    def run(self):
        while self.may_work.wait():
            with self.is_between_patients:
                if self.may_work.is_set():
                    self.see_patient()
            time.sleep(0.2)

    def rest(self):
        self.may_work.clear()
        if not self.is_between_patients.acquire(timeout=120):
            raise TimeoutError("a form was never accepted")
        self.is_between_patients.release()

    def see_patient(self):
        name = " ".join("".join(self.dice.choices(string.ascii_lowercase, k=8)).title() for _ in range(2))
        vitals = self._post("/patients/new/", self.token | {"name": name, "sex": "female", "age": "52"})
        readings = {"height": "165", "weight": self.dice.randint(55, 95), "glucose": self.dice.randint(45, 90) / 10}
        visit = self._post(vitals, self.token | readings | {"glucose_timing": "fasting"})
        self.acknowledged.append(re.search(r"/visits/([^/]+)/", visit)[1])

    def _post(self, path, form):
        while True:
            began = time.monotonic()
            with suppress(requests.RequestException):
                answer = self.browser.post(self.url + path, form, allow_redirects=False, timeout=60)
                self.save_seconds.append(time.monotonic() - began)
                if answer.status_code == 302:
                    return answer.headers["Location"]
                assert answer.status_code >= 500, answer.text
            self.failures += 1
            time.sleep(0.5)

    def _token(self, page):
        return {"csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]}


def eventually(question, seconds=300):
    """Asks the database until the answer is true. Between questions it holds no connection, as no user would."""
    from django.db import OperationalError, connection

    def ask():
        try:
            return question()
        except OperationalError:
            return None
        finally:
            connection.close()

    return wait_for(ask, seconds)
