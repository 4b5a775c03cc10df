from importlib.metadata import version

from django.utils import timezone

from predictions.interop.outcomes import Json
from predictions.interop.serving import patient_search, record_search

CREATED = ("Patient", "Observation")


def capability(base: str) -> Json:
    parameters = {"Patient": patient_search.PARAMETERS}
    served = [_resource(kind, own) for kind, own in (parameters | record_search.PARAMETERS).items()]
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": timezone.now().date().isoformat(),
        "kind": "instance",
        "software": {"name": "DiaScreen", "version": version("diascreen")},
        "implementation": {"description": "DiaScreen", "url": base.rstrip("/")},
        "fhirVersion": "4.0.1",
        "format": ["application/fhir+json", "json"],
        "rest": [
            {
                "mode": "server",
                "security": {"cors": False, "description": "Send a DiaScreen token as `Authorization: Bearer TOKEN`."},
                "resource": served,
                "interaction": [{"code": "transaction"}, {"code": "batch"}],
            }
        ],
    }


def _resource(kind: str, parameters: dict[str, str]) -> Json:
    interactions = ["read", "search-type", *(["create"] if kind in CREATED else [])]
    described: Json = {
        "type": kind,
        "interaction": [{"code": code} for code in interactions],
        "versioning": "no-version",
        "searchParam": [{"name": name, "type": type_} for name, type_ in parameters.items()],
    }
    if kind == "Patient":
        everything = {"name": "everything", "definition": "http://hl7.org/fhir/OperationDefinition/Patient-everything"}
        described |= {"conditionalCreate": True, "operation": [everything]}
    return described
