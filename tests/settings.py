"""The product's settings in a store of their own. DIASCREEN_TEST_DATABASE_URL runs the tests on Postgres."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="diascreen-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
# Tests must never reach a real clinic that this shell is set up for.
for _name in list(os.environ):
    if _name == "REDIS_URL" or (_name.startswith("DIASCREEN_") and not _name.startswith("DIASCREEN_TEST_")):
        del os.environ[_name]
os.environ.update(DIASCREEN_DATA=_folder, DATABASE_URL=os.environ.get("DIASCREEN_TEST_DATABASE_URL", ""))

from clinic.settings import *  # noqa: E402, F403
from clinic.settings import DATABASES  # noqa: E402

if not os.environ.pop("DATABASE_URL"):
    # A file, so that threads meet the same locks as in a clinic.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client would begin by listing all static files
