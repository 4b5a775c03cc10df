from typing import Any, ClassVar
from uuid import uuid4

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import check_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models.facility import Facility
from clinic.accounts.permissions import GRANTED, Permission, Role
from clinic.crypto.fields import EncryptedText

WITH_FACILITY = "accounts_user JOIN accounts_facility ON accounts_facility.id = accounts_user.facility_id"


class UserManager(BaseUserManager["User"]):
    def get_queryset(self) -> models.QuerySet[User]:
        return super().get_queryset().select_related("facility")

    def people(self) -> models.QuerySet[User]:
        return self.filter(is_command_line=False)

    def get_by_natural_key(self, username: str | None) -> User:
        return self.get(username=User.normalize_username(username or ""))

    def create_superuser(self, username: str, password: str | None = None) -> User:
        """For `manage.py createsuperuser`: an admin, in the first facility."""
        from clinic.accounts.services import create_admin, first_facility

        if self.filter(username=User.normalize_username(username)).exists():
            raise ValidationError(_("That user name is taken."))
        facility = first_facility()
        return create_admin(user=User(username=User.normalize_username(username)), password=password, facility=facility)


class User(AbstractBaseUser):
    USERNAME_FIELD = "username"
    AUDITED = ("username", "roles", "facility_id", "is_active", "password", "has_authenticator", "recovery_codes")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    username = models.CharField(_("User name"), max_length=60, unique=True, validators=[UnicodeUsernameValidator()])
    full_name = models.CharField(_("Full name"), max_length=100)
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="users", verbose_name=_("Facility"))
    roles = models.JSONField(default=list)
    is_active = models.BooleanField(_("May sign in"), default=True)
    must_change_password = models.BooleanField(default=False)
    is_command_line = models.BooleanField(default=False)  # the actor of a facility's commands; it cannot sign in
    authenticator_secret = EncryptedText(blank=True)
    code_step = models.BigIntegerField(default=0)  # of the last code used
    code_drift = models.IntegerField(default=0)  # how many steps the phone's clock is ahead
    recovery_codes = models.JSONField(default=list, blank=True)  # keyed hashes of the unused ones

    objects: ClassVar[UserManager] = UserManager()

    class Meta:
        ordering = ["username"]

    def __str__(self) -> str:
        return self.full_name or self.username

    @classmethod
    def normalize_username(cls, username: Any) -> Any:
        # Phones capitalise the first letter.
        return super().normalize_username(username).lower()

    def check_password(self, raw_password: str | None) -> bool:
        # Django's own may store a new hash, with no audit event.
        return check_password(raw_password, self.password)

    @property
    def has_authenticator(self) -> bool:
        return bool(self.authenticator_secret)

    @property
    def needs_authenticator(self) -> bool:
        return bool(settings.PUBLIC_HOSTS) and Role.ADMIN in self.roles

    @property
    def permissions(self) -> set[Permission]:
        return {granted for role in self.roles for granted in GRANTED[Role(role)]} if self.is_active else set()

    def can(self, permission: Permission) -> bool:
        return permission in self.permissions

    @property
    def role_names(self) -> str:
        return ", ".join(str(role.label) for role in Role if role in self.roles)
