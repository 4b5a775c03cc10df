"""A schemathesis hook. A random id finds nothing, so each well-formed one becomes a real one, to reach the services."""

import os
import re

import requests
import schemathesis

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_http = requests.Session()
_http.headers["Authorization"] = f"Bearer {os.environ['TOKEN']}"


def latest(kind):
    rows = _http.get(f"{os.environ['URL']}/api/v1/{kind}/?limit=1").json()["results"]
    return rows[0] if rows else {}


def is_id(value):
    return isinstance(value, str) and _ID.fullmatch(value)


@schemathesis.hook
def before_call(context, case, kwargs):
    if not case.meta.generation.mode.is_positive:
        return
    body = case.body if isinstance(case.body, dict) else {}
    for place in (body, case.query or {}):
        if is_id(place.get("patient")):
            place["patient"] = latest("patients")["id"]
    if is_id((case.path_parameters or {}).get("id")) and (row := latest(case.path.split("/")[3])):
        case.path_parameters["id"] = row["id"]
        body.update({name: row[name] for name in ("revision", "version") if name in body})
