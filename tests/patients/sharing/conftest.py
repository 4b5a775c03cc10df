import pytest

from clinic.accounts import services
from clinic.accounts.models import Facility
from tests.support.records import HIGH_BY_RULE, add_visit, register, run_jobs


@pytest.fixture
def elsewhere(admin):
    return services.save_facility(by=admin, facility=Facility(name="District Hospital", random_check_percent=0))


@pytest.fixture
def colleague(make_user, elsewhere):
    return make_user("colleague", "doctor", facility=elsewhere)


@pytest.fixture
def patient(nurse):
    patient = register(nurse, phone="0803 555 0100")
    add_visit(nurse, patient, **HIGH_BY_RULE)
    run_jobs()
    return patient
