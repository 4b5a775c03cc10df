from django.urls import path

from clinic.accounts.access import public
from predictions.interop.cds import pages
from predictions.interop.cds import views as cds
from predictions.interop.serving import views as fhir

app_name = "interop"
urlpatterns = [
    path("fhir/", fhir.Bundles.as_view(), name="fhir"),
    path("fhir", fhir.Bundles.as_view(), name="fhir-without-slash"),
    path("fhir/metadata", public(fhir.Metadata.as_view()), name="fhir-metadata"),
    path("fhir/<path:path>", fhir.Resources.as_view(), name="fhir-resources"),
    path("cds-services", public(cds.Discovery.as_view()), name="cds-discovery"),
    path(f"cds-services/{cds.SERVICE}", public(cds.DiabetesRisk.as_view()), name="cds-service"),
    path("record-systems/", pages.list_clients, name="clients"),
    path("record-systems/new/", pages.edit_client, name="add-client"),
    path("record-systems/<uuid:client>/", pages.edit_client, name="edit-client"),
]
