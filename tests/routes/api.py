"""A browser's sign-in opens no endpoint. tests/clinic/api/test_access.py tries each with each role's token."""

from uuid import uuid4

from clinic.api_urls import urlpatterns
from tests.routes import PUBLIC, STAFF

ROUTES = {f"api:{pattern.name}": set() for pattern in urlpatterns} | {
    "api:root": PUBLIC,
    "api:docs": PUBLIC,
    "api:schema": PUBLIC,
    "api:tokens": STAFF,
    "api:revoke-token": STAFF,
}


def arguments(staff):
    return {name: uuid4() for pattern in urlpatterns for name in pattern.pattern.regex.groupindex}
