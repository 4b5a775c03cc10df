import os

from django.core.wsgi import get_wsgi_application
from django.db import connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clinic.settings")
application = get_wsgi_application()

from clinic.crypto import keys  # noqa: E402 (needs the apps loaded)

keys.check()
connections.close_all()
