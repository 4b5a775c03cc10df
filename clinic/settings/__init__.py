"""Settings come from the environment; docs/operator.md lists the variables."""

from clinic.settings.api import *  # noqa: F403
from clinic.settings.application import *  # noqa: F403
from clinic.settings.security import *  # noqa: F403
from clinic.settings.services import *  # noqa: F403
