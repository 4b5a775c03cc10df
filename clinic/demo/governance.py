"""What a year of care leaves for the admin: an audit, any drift alerts, and a candidate."""

from clinic.accounts.models import User
from mlops.governance.services import auditing, retraining


def fill(admin: User) -> None:
    auditing.run_audit()
    retraining.retrain(by=admin)
