"""The apps, and how a request passes through them."""

from pathlib import Path

import environ

_env = environ.Env()
_PACKAGE = Path(__file__).resolve().parent.parent

DEBUG = _env.bool("DIASCREEN_DEBUG", default=False)
DEMO = _env.bool("DIASCREEN_DEMO", default=False)

# The order is also that of the menu and of the other template slots.
INSTALLED_APPS = [
    "predictions",
    "predictions.interop",
    "patients",
    "patients.imports",
    "patients.sharing",
    "mlops.governance",
    "mlops.lab",
    "clinic.api",
    "clinic.accounts",
    "clinic.audit",
    "clinic.crypto",
    "clinic.jobs",
    "clinic.operations",
    "clinic.web",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "clinic.web.delivery.CompressPages",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "clinic.operations.middleware.OperationsMiddleware",
    "clinic.api.middleware.straight_to_endpoints",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "clinic.accounts.middleware.AccessMiddleware",
    "clinic.crypto.uploads.refuse_oversized",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "clinic.urls"
WSGI_APPLICATION = "clinic.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TEST_RUNNER = "tests.runner.PytestRunner"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The wheel carries the templates inside the package; a checkout has them beside it.
        "DIRS": [_PACKAGE / "templates", _PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "clinic.web.tags",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "clinic.web.context.page",
            ],
        },
    }
]
FORM_RENDERER = "clinic.web.forms.Renderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_PACKAGE / "static"]
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step to forget
WHITENOISE_MAX_AGE = 365 * 24 * 60 * 60
STORAGES = {"staticfiles": {"BACKEND": "clinic.web.delivery.FingerprintedFiles"}}

LANGUAGE_CODE = "en-gb"
USE_I18N = not LANGUAGE_CODE.startswith("en")  # looking English up in a catalogue takes a tenth of a page
TIME_ZONE = "UTC"  # each request runs in its facility's zone
