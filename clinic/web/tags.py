"""Tags that every template may use without loading them."""

from functools import cache
from typing import Any

from django import template
from django.apps import apps
from django.template import TemplateDoesNotExist
from django.template.loader import get_template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

register = template.Library()


@register.simple_tag(takes_context=True)
def slot(context: template.Context, name: str) -> SafeString:
    """Every app's `<app>/slots/<name>.html`. This lets a page show parts from apps that its own may not import."""
    return mark_safe("".join(part.render(context) for part in _slot_parts(name)))


@register.simple_tag(takes_context=True)
def menu_link(context: template.Context, route: str, label: str) -> SafeString:
    url, path = reverse(route), context["request"].path
    is_current = path == url or (url != "/" and path.startswith(url))
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if is_current else "false", label)


@register.filter
def percent(share: object) -> str:
    """0.034 as 3.4%. A dash where there is no figure, and never a flat 0% or 100% for one that is not."""
    if not isinstance(share, int | float):
        return "–"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{round(100 * share, 1 if share < 0.1 else 0):g}%"


@register.filter
def words(code: str) -> str:
    return code.replace("_", " ")


@cache
def _slot_parts(name: str) -> list[Any]:
    parts = []
    for app in apps.get_app_configs():
        try:
            parts.append(get_template(f"{app.label}/slots/{name}.html").template)  # type: ignore[attr-defined]
        except TemplateDoesNotExist:
            continue
    return parts
