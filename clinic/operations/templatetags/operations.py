from datetime import datetime, timedelta

from django import template
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from clinic.operations.status import Status

register = template.Library()


@register.simple_tag
def system_status() -> Status:
    return Status()


@register.filter
def ago(moment: datetime) -> str:
    if timezone.now() - moment < timedelta(minutes=1):
        return _("a moment ago")
    return _("%(age)s ago") % {"age": timesince(moment, depth=1)}
