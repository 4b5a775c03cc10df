from typing import Any

from django.conf import settings
from django.http import HttpRequest


def page(request: HttpRequest) -> dict[str, Any]:
    """`{% if can.view_risk %}` asks for a permission."""
    user = getattr(request, "user", None)
    return {"user": user, "can": dict.fromkeys(getattr(user, "permissions", ()), True), "is_demo": settings.DEMO}
