from django import template

from clinic.accounts.models import Facility
from patients.services import changes
from patients.sharing.models import Grant

register = template.Library()
register.filter(changes.can_edit_details)  # user|can_edit_details:patient
register.filter(changes.can_retire)  # user|can_retire:row


@register.simple_tag
def has_other_facilities() -> bool:
    """A clinic on its own is spared the links for sharing."""
    return Facility.objects.count() > 1


@register.simple_tag
def emergencies_to_review() -> int:
    return Grant.objects.to_review().count()
