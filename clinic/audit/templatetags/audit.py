from django import template

from clinic.audit import verifying

register = template.Library()
register.simple_tag(verifying.last, name="last_verification")
