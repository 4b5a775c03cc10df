"""Decide whether a correction of a visit needs a reason from the user."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.models import Visit
from patients.services.visits import VisitEntry


def resolve_correction_reason(visit: Visit, entry: VisitEntry, reason: str) -> str:
    """Return `reason` or, if it is blank and `entry` only fills in blanks of `visit`, a text that names them."""
    if reason.strip():
        return reason
    added = [MEASURES[key].name for key in entry.observations if key not in visit.observations]
    # By words, since a browser changes a note's line endings.
    texts = {
        _("Meter name"): (visit.meter.split(), entry.meter.split()),
        _("Note"): (visit.note.split(), entry.note.split()),
    }
    added += [label for label, (before, after) in texts.items() if after and not before]
    is_rest_unchanged = (
        visit.observations.items() <= entry.observations.items()
        and (visit.taken_at, visit.site) == (entry.taken_at, entry.site)
        and all(before == after for before, after in texts.values() if before)
    )
    if not (added and is_rest_unchanged):
        message = _("Give a reason. Only adding a value that was blank needs none.")
        raise ValidationError({"reason": ValidationError(message, code="required")})
    return _("Added: %(names)s") % {"names": ", ".join(added)}
