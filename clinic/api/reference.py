"""The OpenAPI description, arranged for the reference page."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from drf_spectacular.generators import SchemaGenerator

Json = dict[str, Any]


@dataclass
class Field:
    name: str
    type: str
    is_required: bool
    about: SafeString
    parts: list[Field]


@dataclass
class Operation:
    id: str
    method: str
    path: str
    summary: str
    about: SafeString
    parameters: list[Field]
    body: list[Field]
    examples: list[str]
    status: str
    answer: list[Field]


@cache
def description() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


def topics() -> dict[str, list[Operation]]:
    found: dict[str, list[Operation]] = {}
    for path, methods in description()["paths"].items():
        for method, operation in methods.items():
            found.setdefault(operation["tags"][0], []).append(_operation(method.upper(), path, operation))
    return found


def refusal() -> list[Field]:
    return _fields(description()["components"]["schemas"]["Refusal"], is_sent=False)


def marked_up(text: str) -> SafeString:
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


def _operation(method: str, path: str, operation: Json) -> Operation:
    status = min(operation["responses"])
    sent, answer = (_json(each) for each in (operation.get("requestBody", {}), operation["responses"][status]))
    parameters = [
        _field(each["name"], each["schema"] | each, each.get("required", False), is_sent=True)
        for each in operation.get("parameters", ())
        if each["in"] != "path"
    ]
    return Operation(
        id=operation["operationId"],
        method=method,
        path=path,
        summary=operation["summary"],
        about=marked_up(operation.get("description", "")),
        parameters=parameters,
        body=_fields(sent.get("schema", {}), is_sent=True),
        examples=[json.dumps(each["value"], ensure_ascii=False) for each in sent.get("examples", {}).values()],
        status=status,
        answer=_fields(answer["schema"], is_sent=False),
    )


def _json(message: Json) -> Any:
    return message.get("content", {}).get("application/json", {})


def _forms(schema: Json) -> list[Json]:
    """Each shape that a value may take, with references followed."""
    if name := schema.get("$ref"):
        return _forms(description()["components"]["schemas"][name.rpartition("/")[2]])
    if inner := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return [form for each in inner for form in _forms(each)]
    kinds = schema.get("type", [])
    return [schema | {"type": kind} for kind in ([kinds] if isinstance(kinds, str) else kinds)]


def _fields(schema: Json, *, is_sent: bool) -> list[Field]:
    """Of the first form that has any, or of its items."""
    form: Json = next((each for each in _forms(schema) if each.keys() & {"properties", "items"}), {})
    if "items" in form:
        return _fields(form["items"], is_sent=is_sent)
    required = form.get("required", ()) if is_sent else ()
    named = sorted(form.get("properties", {}).items(), key=lambda each: each[0] not in required)
    return [_field(name, each, name in required, is_sent=is_sent) for name, each in named]


def _field(name: str, schema: Json, is_required: bool, *, is_sent: bool) -> Field:
    forms, parts = _forms(schema), _fields(schema, is_sent=is_sent)
    kinds = dict.fromkeys(_type(form) for form in forms)
    notes = [
        schema.get("description") or schema.get("title", ""),
        *(_limits(forms[0]) if len(kinds) < 3 and forms else ()),
    ]
    about = " ".join(note if note.endswith(".") else f"{note}." for note in notes if note)
    return Field(name, " | ".join(kinds), is_required, marked_up(about), parts)


def _type(form: Json) -> str:
    if form["type"] == "array":
        return _("list of %(type)s") % {"type": next(map(_type, _forms(form.get("items", {}))), "object")}
    return str(form.get("format") if form["type"] == "string" and "format" in form else form["type"])


def _limits(form: Json) -> list[str]:
    notes = []
    if choices := form.get("enum") or form.get("items", {}).get("enum"):
        notes.append(_("One of %(list)s") % {"list": ", ".join(f"`{each}`" for each in choices if each)})
    if "minimum" in form and "maximum" in form:
        notes.append(_("From %(minimum)s to %(maximum)s") % form)
    if "maxLength" in form:
        notes.append(_("Up to %(maxLength)s characters") % form)
    if "default" in form:
        notes.append(_("`%(default)s` if left out") % form)
    return notes
