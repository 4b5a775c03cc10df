import pytest

from clinic.accounts import services
from clinic.accounts.models import Facility
from tests.support.records import register


@pytest.fixture
def patient(nurse):
    """Young and lean enough that the model alone calls her low."""
    return register(nurse, age=28, phone="0803 555 0100")


@pytest.fixture
def today(facility):
    return facility.today()


@pytest.fixture
def hospital(admin):
    return services.save_facility(by=admin, facility=Facility(name="District Hospital", random_check_percent=0))
