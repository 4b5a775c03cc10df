from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import PermissionDenied, ValidationError
from django.urls import reverse

from clinic.audit.models import Event
from patients.models import DuplicatePair, Patient
from patients.search import query
from patients.services import merging
from patients.sharing.models import Grant
from patients.sharing.services import emergency, grants, transfer
from tests.support.people import signed_in
from tests.support.records import LOW, add_visit, register

DAY = timedelta(days=1)


def sees(user, patient):
    return signed_in(user).get(patient.get_absolute_url()).status_code == 200


def test_a_grant_opens_one_patient_to_one_colleague_for_a_time(nurse, colleague, patient, make_user):
    neighbour = register(nurse, name="Bola Okafor")
    assert not sees(colleague, patient)
    signed_in(nurse).post(reverse("sharing:share", args=[patient.uuid]), {"colleague": colleague.uuid, "days": 1})
    assert sees(colleague, patient) and query.find(colleague, "Okafor") == [patient]
    assert "Ada Okafor" in signed_in(colleague).get(reverse("sharing:shared")).text
    assert not sees(colleague, neighbour)
    assert not sees(make_user("third", "doctor", facility=colleague.facility), patient)
    add_visit(colleague, patient, **LOW)
    with time_machine.travel(DAY):
        assert not sees(colleague, patient)
        with pytest.raises(PermissionDenied):
            add_visit(colleague, patient, **LOW)


def test_the_facility_or_the_holder_revokes_at_once(nurse, doctor, colleague, patient, make_user, findings):
    for revoker in (doctor, colleague):
        grant = grants.grant(by=nurse, patient=patient, to=colleague, lasts=DAY)
        signed_in(revoker).post(reverse("sharing:revoke", args=[grant.uuid]))
        assert not sees(colleague, patient)
    with pytest.raises(PermissionDenied):
        grants.revoke(by=make_user("third", "doctor", facility=colleague.facility), grant=grant)
    assert findings() == []
    Grant.objects.filter(pk=grant.pk).update(revoked_at=None)
    assert str(grant.uuid) in findings()[0]


def test_a_shorter_grant_replaces_a_longer(nurse, colleague, patient):
    for days in (30, 1):
        grants.grant(by=nurse, patient=patient, to=colleague, lasts=days * DAY)
    with time_machine.travel(2 * DAY):
        assert not sees(colleague, patient)


def test_a_grant_is_for_a_clinician_elsewhere_and_not_for_ever(nurse, doctor, colleague, patient, make_user):
    office = make_user("office", "admin", facility=colleague.facility)
    for to, days in ((doctor, 1), (office, 1), (colleague, 91)):
        with pytest.raises(ValidationError):
            grants.grant(by=nurse, patient=patient, to=to, lasts=days * DAY)


def test_a_holder_cannot_pass_on_move_or_absorb_the_record(nurse, colleague, patient):
    grants.grant(by=nurse, patient=patient, to=colleague, lasts=DAY)
    own = register(colleague)
    for attempt in (
        lambda: grants.grant(by=colleague, patient=patient, to=nurse, lasts=DAY),
        lambda: transfer.transfer(by=colleague, patient=patient, to=colleague.facility),
        lambda: merging.merge_patients(by=colleague, kept=own, other=patient),
    ):
        with pytest.raises(PermissionDenied):
            attempt()


def test_a_grant_and_an_old_number_follow_a_merge(nurse, colleague, patient):
    twin = register(nurse)
    grants.grant(by=nurse, patient=twin, to=colleague, lasts=DAY)
    merging.merge_patients(by=nurse, kept=patient, other=twin)
    assert sees(colleague, twin) and query.by_number(colleague, twin.number) == patient


def test_a_transfer_moves_the_record_and_its_open_work(nurse, doctor, colleague, patient, findings):
    joined, twin, theirs = register(nurse), register(nurse), register(colleague)
    merging.merge_patients(by=nurse, kept=patient, other=joined)
    grants.grant(by=nurse, patient=patient, to=colleague, lasts=DAY)
    typed = {"facility": colleague.facility.uuid, "is_sure": "on"}
    signed_in(nurse).post(reverse("sharing:transfer", args=[patient.uuid]), typed)
    assert not sees(doctor, patient) and not sees(doctor, joined) and sees(doctor, twin)
    assert query.by_number(colleague, joined.number) == patient
    assert str(patient.uuid) in signed_in(colleague).get("/").text
    assert str(patient.uuid) not in signed_in(doctor).get("/").text
    assert list(DuplicatePair.objects.values_list("first", "second")) == [(patient.pk, theirs.pk)]
    assert not Grant.objects.current().exists() and findings() == []


def test_emergency_access_needs_a_number_and_a_reason_and_is_short(colleague, patient, nurse):
    client, url = signed_in(colleague), reverse("sharing:emergency")
    typed = {"number": patient.shown_number, "reason": "Brought in unconscious"}
    assert "No patient has this number" in client.post(url, typed | {"number": "123"}).text
    assert Event.objects.filter(actor=colleague, action="access.number_not_found").exists()
    refusal = client.post(url, typed | {"reason": "urgent"}).text
    assert "what the emergency is" in refusal and "Okafor" not in refusal and not sees(colleague, patient)
    assert "Ada Okafor" in client.post(url, typed, follow=True).text
    assert "Brought in unconscious" in signed_in(nurse).get(reverse("sharing:shared")).text
    with time_machine.travel(timedelta(hours=4)):
        assert not sees(colleague, patient)


def test_an_admin_reviews_it_without_learning_who_the_patient_is(colleague, patient, admin, findings):
    emergency.open_in_emergency(by=colleague, patient=patient, reason="Mrs OKAFOR's collapse; son on 0803 555 0100")
    office = signed_in(admin)
    assert "1 use of emergency access" in office.get("/").text
    assert "Mrs … collapse; son on …" in office.get(reverse("sharing:emergencies")).text
    office.post(reverse("sharing:review", args=[Grant.objects.get().uuid]), {"justified": "no"})
    assert "use of emergency access" not in office.get("/").text
    assert not sees(colleague, patient) and findings() == []


def test_an_admin_does_not_review_their_own_while_there_is_another(elsewhere, patient, make_user):
    both = make_user("both", "admin", "doctor", facility=elsewhere)
    emergency.open_in_emergency(by=both, patient=patient, reason="Brought in unconscious")
    with pytest.raises(ValidationError, match="Another admin"):
        emergency.review(by=both, grant=Grant.objects.get(), justified=True)


def test_a_grant_gives_nothing_to_someone_who_is_no_longer_a_clinician(nurse, colleague, patient):
    grants.grant(by=nurse, patient=patient, to=colleague, lasts=DAY)
    colleague.roles = ["admin"]
    assert not Patient.objects.visible_to(colleague).exists()
