from clinic.accounts.models import Facility, User
from patients.sharing.models import Grant
from patients.sharing.services import emergency
from tests.routes import ADMIN, CLINICIANS, DOCTOR
from tests.support.records import register

ROUTES = {
    **{f"sharing:{name}": CLINICIANS for name in ("shared", "emergency", "share", "transfer", "revoke")},
    **{f"sharing:{name}": ADMIN for name in ("emergencies", "review", "erase")},
    "sharing:readers": DOCTOR,
}


def arguments(staff):
    patient = register(staff["nurse"])
    visitor = User.objects.create(username="visitor", roles=["nurse"], facility=Facility.objects.create(name="Afar"))
    emergency.open_in_emergency(by=visitor, patient=patient, reason="Collapsed at the market")
    grant = Grant.objects.get(user=visitor)
    return {"patient": patient.uuid, "grant": grant.uuid, "emergency_grant": grant.uuid}
