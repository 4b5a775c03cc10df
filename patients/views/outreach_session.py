"""The date, site and meter of the register that a user is entering, kept in their session."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.utils import timezone

from clinic.accounts.access import Request

_SESSION_KEY = "outreach_register"
_IDLE_TIMEOUT = timedelta(hours=2)


@dataclass(frozen=True)
class OutreachRegister:
    date: date
    site: str = ""
    meter: str = ""


def store_register(request: Request, register: OutreachRegister) -> None:
    request.session[_SESSION_KEY] = [
        timezone.now().isoformat(),
        register.date.isoformat(),
        register.site,
        register.meter,
    ]


def load_register(request: Request) -> OutreachRegister:
    """Return the stored register, or a blank one dated today.

    A register expires after `_IDLE_TIMEOUT` and at midnight, so that a new outreach never starts with an old date.
    """
    facility = request.user.facility
    if stored := request.session.get(_SESSION_KEY):
        timestamp, day, site, meter = stored
        stored_at = datetime.fromisoformat(timestamp)
        if timezone.now() - stored_at < _IDLE_TIMEOUT and facility.date_of(stored_at) == facility.today():
            return OutreachRegister(date.fromisoformat(day), site, meter)
    return OutreachRegister(facility.today())
