"""Who may open each route, one module for each URL namespace.

A module has ROUTES, from route name to roles, and may have `arguments(staff)`, from URL argument name to value.
"""

from django.urls import URLResolver, get_resolver

PUBLIC = {"anonymous", "nurse", "doctor", "admin"}
STAFF = {"nurse", "doctor", "admin"}
CLINICIANS = {"nurse", "doctor"}
DOCTOR = {"doctor"}
ADMIN = {"admin"}


def all_routes(resolver=None, namespace="", arguments=()):
    for entry in (resolver or get_resolver()).url_patterns:
        own = (*arguments, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from all_routes(entry, f"{namespace}{entry.namespace}:" if entry.namespace else namespace, own)
        else:
            yield f"{namespace}{entry.name}", own
