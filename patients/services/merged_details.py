"""Keep the details that a merge would otherwise hide in the second contact.

The chart, Recall and the call page all show that field. Each other field keeps a single value, because imports and
FHIR match patients by them.
"""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from patients.models import Patient
from patients.search import terms

_SEPARATOR = "; "
_MAX_LENGTH: int = vars(Patient._meta.get_field("second_contact"))["max_length"]


def combine_second_contacts(kept: Patient, other: Patient) -> tuple[str, list[str]]:
    """Return the second contact after merging `other` into `kept`, and the details that exceed its maximum length."""
    combined, omitted = kept.second_contact, []
    for detail in _list_differing_details(kept, other):
        if detail.casefold() in combined.casefold().split(_SEPARATOR):
            continue
        extended = _SEPARATOR.join(filter(None, (combined, detail)))
        if len(extended) <= _MAX_LENGTH:
            combined = extended
        else:
            omitted.append(detail)
    return combined, omitted


def _list_differing_details(kept: Patient, other: Patient) -> Iterator[str]:
    """Yield the details of `other` that `kept` does not take over, phones first."""
    if kept.phone and not terms.contains_phones(kept.phone, other.phone):
        yield _("Other phone: %(phone)s") % {"phone": other.phone}
    yield from filter(None, other.second_contact.split(_SEPARATOR))
    if not set(terms.words(other.name)) <= set(terms.words(kept.name)):
        yield _("Other name: %(name)s") % {"name": other.name}
    if kept.village and not set(terms.words(other.village)) <= set(terms.words(kept.village)):
        yield _("Other village: %(village)s") % {"village": other.village}
    folder_numbers = (kept.folder_number, other.folder_number)
    if all(folder_numbers) and len(set(map(terms.folder_term, folder_numbers))) > 1:
        yield _("Other folder number: %(number)s") % {"number": other.folder_number}
