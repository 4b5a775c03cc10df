"""Which record a Patient is. Only an identifier joins two, and only if the name and date of birth agree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from urllib.parse import parse_qsl

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility, User
from patients.models import Patient
from patients.search import duplicates, terms
from patients.services import registration
from predictions.interop import codes
from predictions.interop.loading.entries import Entry
from predictions.interop.models import OutsideIdentifier, PatientReceipt, keyed
from predictions.interop.outcomes import information, refusal, warning
from predictions.interop.reading.patients import SentPatient
from predictions.interop.reading.structure import last_part
from predictions.interop.serving.patient_search import as_uuid, matching, visible_by_uuid


def load_patients(by: User, sent: Mapping[Entry, SentPatient]) -> None:
    if not sent:
        return
    # Or two loads at once would both find the patient new.
    Facility.objects.select_for_update(no_key=True).get(pk=by.facility_id)
    register = _Register(by, sent)
    for entry, each in sent.items():
        with entry.attempt():
            register.take(entry, each)
    register.save()


class Subjects:
    """The patients to whom references lead."""

    def __init__(self, by: User, entries: Sequence[Entry], references: set[str]) -> None:
        self.by = by
        self.in_bundle = defaultdict(list)
        for entry in entries:
            for name in entry.names if entry.kind == "Patient" and entry.method != "GET" else ():
                self.in_bundle[name].append(entry.patient)
        self.own = visible_by_uuid(by, map(last_part, references))
        self.searched: dict[str, Patient | None] = {}

    def __getitem__(self, reference: str) -> Patient:
        patient = None
        if named := self.in_bundle.get(reference):
            if len(set(named)) > 1:
                raise refusal(400, "multiple-matches", _("The subject names more than one entry of this bundle."))
            patient = named[0]
        elif reference.startswith("Patient?"):
            if reference not in self.searched:
                self.searched[reference] = _only_match(self.by, reference)
            patient = self.searched[reference]
        elif "Patient/" in reference or reference.startswith("urn:uuid:"):
            patient = self.own.get(as_uuid(last_part(reference)))
        if not patient:
            raise refusal(422, "not-found", _("The subject is not a patient who is loaded and whom you may see."))
        return patient


class _Register:
    def __init__(self, by: User, sent: Mapping[Entry, SentPatient]) -> None:
        self.by = by
        pairs = {pair for each in sent.values() for pair in each.identifiers}
        handles = [_handle(entry, each) for entry, each in sent.items() if not each.identifiers]
        known = [
            *OutsideIdentifier.objects.filter(key__in=[keyed(*pair) for pair in pairs]).values_list(
                "key", "patient", "facility"
            ),
            *PatientReceipt.objects.filter(handle__in=set(handles) - {""}).values_list("handle", "patient", "facility"),
        ]
        visible = Patient.objects.visible_to(by)
        patients = visible.in_bulk({pk for _key, pk, _facility in known})
        # None stands for someone whom this facility was sent and may no longer see.
        self.holders: defaultdict[str, list[Patient | None]] = defaultdict(list)
        for key, pk, facility in known:
            if pk in patients or facility == by.facility_id:
                self.holders[key].append(patients.get(pk))
        numbers = [value for system, value in pairs if system == codes.CLINIC_NUMBER and value.isdecimal()]
        for patient in visible.filter(number__in=numbers).select_related("merged_into"):
            self.holders[keyed(codes.CLINIC_NUMBER, patient.number)].append(patient.merged_into or patient)
        self.own = visible_by_uuid(by, (last_part(entry.url) for entry in sent))
        held = {patient.pk for holders in self.holders.values() for patient in holders if patient}
        receipts = PatientReceipt.objects.filter(patient__in=held | {patient.pk for patient in self.own.values()})
        self.seen = set(receipts.values_list("patient__uuid", "details"))
        self.new: list[Patient] = []
        self.deaths: dict[Patient, SentPatient] = {}
        self.identifiers: list[OutsideIdentifier] = []
        self.receipts: list[PatientReceipt] = []

    def take(self, entry: Entry, sent: SentPatient) -> None:
        handle, details = _handle(entry, sent), keyed(*sent.details)
        keys = [keyed(*pair) for pair in sent.identifiers] or [handle]
        patient = self._holder(entry, keys)
        is_repeat = patient is not None and (patient.uuid, details) in self.seen
        entry.issues += sent.warnings
        if not patient:
            patient, entry.status = sent.patient, 201
            self.new.append(patient)
        elif is_repeat:
            entry.issues = [information(_("This patient is already registered."), "duplicate")]
        else:
            self._compare(entry, sent, patient)
        shared = {"patient": patient, "facility": self.by.facility}
        if not is_repeat:
            self.seen.add((patient.uuid, details))
            self.receipts.append(
                PatientReceipt(details=details, handle=handle, family=sent.family, given=sent.given, **shared)
            )
        for system, value in sent.identifiers:
            if not self.holders[key := keyed(system, value)]:
                self.identifiers.append(
                    OutsideIdentifier(system=system, value=value, key=key, value_key=keyed(value), **shared)
                )
        for key in filter(None, keys):
            self.holders[key] = [patient]
        entry.patient, entry.location = patient, f"Patient/{patient.uuid}"

    def save(self) -> None:
        if self.new:
            registration.register_patients(by=self.by, patients=self.new)
        OutsideIdentifier.objects.bulk_create(self.identifiers)
        PatientReceipt.objects.bulk_create(self.receipts)
        for patient, sent in self.deaths.items():
            changes, reason = {"died_on": sent.patient.died_on}, _("Reported over FHIR")
            registration.edit_patient(
                by=self.by, patient=patient, version=patient.version, changes=changes, reason=reason
            )

    def _holder(self, entry: Entry, keys: Sequence[str]) -> Patient | None:
        found = [patient for key in keys for patient in self.holders[key]]
        if None in found:
            raise refusal(409, "conflict", _("This patient was loaded before, and has been transferred or erased."))
        search = entry.if_none_exist or entry.url.partition("?")[2]
        found += [self.own.get(as_uuid(last_part(entry.url))), _only_match(self.by, search) if search else None]
        distinct = {patient.uuid: patient for patient in found if patient}
        if len(distinct) > 1:
            text = _("These identifiers belong to different records. If they are one person, merge the records.")
            raise refusal(409, "conflict", text, "Patient.identifier")
        return next(iter(distinct.values()), None)

    def _compare(self, entry: Entry, sent: SentPatient, patient: Patient) -> None:
        # Without the phone and folder number, which relatives share.
        who = ("name", "sex", "birth_date", "birth_date_estimated")
        person = Patient(facility_id=patient.facility_id, **{name: getattr(sent.patient, name) for name in who})
        if not duplicates.are_alike(person, patient) or self._may_be_a_sibling(sent, patient):
            text = _(
                "This identifier belongs to a patient with another name or date of birth. "
                "Correct the record in DiaScreen if it is the same person, or leave the identifier out."
            )
            raise refusal(409, "conflict", text, "Patient.identifier")
        entry.issues.append(information(_("This patient is already registered."), "duplicate"))
        if any(getattr(person, name) != getattr(patient, name) for name in who):
            entry.issues.append(warning(_("The name, sex or date of birth differs from the record, which was kept.")))
        if sent.patient.died_on and not patient.died_on:
            if patient.pk:
                self._check_death(sent, patient)
                self.deaths[patient] = sent
            else:
                patient.died_on = sent.patient.died_on

    def _check_death(self, sent: SentPatient, patient: Patient) -> None:
        """Refuse this entry alone if `save` would fail on its date of death."""
        try:
            registration.check_changes(self.by, patient, {"died_on": sent.patient.died_on})
        except PermissionDenied as error:
            raise refusal(403, "forbidden", str(error), "Patient.deceased") from None
        except ValidationError as error:
            raise refusal(422, "business-rule", " ".join(error.messages), "Patient.deceased") from None

    def _may_be_a_sibling(self, sent: SentPatient, patient: Patient) -> bool:
        """Twins may share an insurance number, so a name passes as misspelt only if all else agrees."""
        person = sent.patient
        words, own_words = set(terms.words(person.name)), set(terms.words(patient.name))
        if words <= own_words or own_words <= words:
            return False
        are_dates_exact = not (person.birth_date_estimated or patient.birth_date_estimated)
        if person.sex != patient.sex or (are_dates_exact and person.birth_date != patient.birth_date):
            return True
        rows = [row for row in self.identifiers if row.patient is patient]
        rows += OutsideIdentifier.objects.filter(patient=patient.pk) if patient.pk else ()
        held = {(row.system, row.value) for row in rows}
        in_both = {system for system, _value in held} & {system for system, _value in sent.identifiers}
        return bool(in_both - {system for system, _value in held.intersection(sent.identifiers)})


def _handle(entry: Entry, sent: SentPatient) -> str:
    """For a patient with no identifier: the same details under the same name in a bundle. Blank if sent alone."""
    name = sent.id or entry.full_url or entry.place
    return "" if name is None else keyed(name, *sent.details[:3])


def _only_match(by: User, search: str) -> Patient | None:
    if not (parameters := parse_qsl(search.removeprefix("Patient?"))):
        raise refusal(400, "required", _("A condition needs something to search by."))
    found = list(matching(by, parameters)[:2])
    if len(found) > 1:
        raise refusal(412, "multiple-matches", _("More than one patient meets the condition."))
    return found[0] if found else None
