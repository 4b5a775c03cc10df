import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

pytest_plugins = ["tests.support.people", "tests.support.installations", "tests.support.browser", "tests.support.audit"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("DIASCREEN_TEST_DATA"):
        pytest.skip("set DIASCREEN_TEST_DATA to the folder that holds nhanes.csv and the other public data sets")
    return Path(os.environ["DIASCREEN_TEST_DATA"])


@pytest.fixture(autouse=True)
def _fresh_keys():
    """A test that empties the database leaves new keys behind."""
    from clinic.crypto import keys

    keys.forget()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("DIASCREEN_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure here: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        uses_it = {"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db")
        if uses_it and "browser" not in item.fixturenames:  # a page looks the same on either database
            item.add_marker("database")
