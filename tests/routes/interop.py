from predictions.interop.models import CdsClient
from tests.routes import ADMIN, PUBLIC

BY_TOKEN = set()  # a browser's sign-in counts for nothing

ROUTES = {
    "interop:fhir": BY_TOKEN,
    "interop:fhir-without-slash": BY_TOKEN,
    "interop:fhir-metadata": PUBLIC,
    "interop:fhir-resources": BY_TOKEN,
    "interop:cds-discovery": BY_TOKEN,
    "interop:cds-service": BY_TOKEN,
    "interop:clients": ADMIN,
    "interop:add-client": ADMIN,
    "interop:edit-client": ADMIN,
}


def arguments(staff):
    client = CdsClient.objects.create(name="Records", issuer="urn:records", facility=staff["admin"].facility, keys={})
    return {"path": "Patient", "client": client.uuid}
