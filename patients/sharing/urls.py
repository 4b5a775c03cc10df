from django.urls import path

from patients.sharing.views import admins, clinicians

app_name = "sharing"
urlpatterns = [
    path("patients/shared/", clinicians.shared, name="shared"),
    path("patients/emergency/", clinicians.emergency_access, name="emergency"),
    path("patients/<uuid:patient>/share/", clinicians.share, name="share"),
    path("patients/<uuid:patient>/transfer/", clinicians.transfer_patient, name="transfer"),
    path("patients/<uuid:patient>/readers/", clinicians.readers, name="readers"),
    path("grants/<uuid:grant>/revoke/", clinicians.revoke, name="revoke"),
    path("emergencies/", admins.emergencies, name="emergencies"),
    path("emergencies/<uuid:emergency_grant>/", admins.review, name="review"),
    path("erasure/", admins.erase, name="erase"),
]
