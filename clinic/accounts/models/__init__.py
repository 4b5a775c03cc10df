from clinic.accounts.models.facility import Facility
from clinic.accounts.models.sign_in import SignIn
from clinic.accounts.models.user import User

__all__ = ["Facility", "SignIn", "User"]
