"""Sign-in, cookies and headers."""

from datetime import timedelta

import environ
from django.utils.csp import CSP
from django.utils.functional import lazy

from clinic.crypto import master_key

_env = environ.Env()

SECRET_KEY = lazy(master_key.django_secret, str)()  # lazy: the first migration makes the master key

PUBLIC_HOSTS: list[str] = _env.list("DIASCREEN_HOSTS", default=[])
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *PUBLIC_HOSTS]

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "accounts:sign-in"
LOGOUT_REDIRECT_URL = LOGIN_URL
PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {
        "NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator",
        "OPTIONS": {"user_attributes": ["username", "full_name"]},
    },
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]

AUTHENTICATION_BACKENDS = ["clinic.accounts.lockout.Backend"]
AXES_LOCKOUT_PARAMETERS = "clinic.accounts.lockout.by_account"
AXES_USERNAME_CALLABLE = "clinic.accounts.lockout.account_name"
AXES_USERNAME_FORM_FIELD = "username"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True  # the audit trail has it
AXES_VERBOSE = False

IDLE_LOCK = timedelta(minutes=max(1, _env.int("DIASCREEN_IDLE_MINUTES", default=10)))
# Django's session table would hand every open sign-in to whoever reads the database.
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
SESSION_COOKIE_AGE = 8 * 24 * 60 * 60  # outlasts a sign-in, whose every unlock renews it
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
# Cookies ignore the port, so the demo would otherwise sign people out of a real clinic on the same PC.
SESSION_COOKIE_NAME = "diascreen_demo" if _env.bool("DIASCREEN_DEMO", default=False) else "diascreen"
CSRF_COOKIE_HTTPONLY = True

if PUBLIC_HOSTS:
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
else:
    # These four ask for HTTPS, and on loopback nothing leaves the PC.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W011", "security.W016"]

FILE_UPLOAD_HANDLERS = ["clinic.crypto.uploads.InMemory"]
FILE_UPLOAD_MAX_MEMORY_SIZE = 200 * 1024 * 1024

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}
