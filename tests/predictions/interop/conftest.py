import pytest

from tests.support import fhir


@pytest.fixture
def as_nurse(nurse):
    return fhir.Fhir(nurse)


@pytest.fixture
def as_doctor(doctor):
    return fhir.Fhir(doctor)


@pytest.fixture
def ada(as_nurse):
    """A reference to a patient who was sent over FHIR."""
    return "Patient/" + as_nurse.post("Patient", fhir.patient(), 201)["id"]
