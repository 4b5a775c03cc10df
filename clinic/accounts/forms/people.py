from zoneinfo import available_timezones

from django import forms
from django.utils.translation import gettext_lazy as _

from clinic.accounts.forms.passwords import NewPassword, password_field
from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Role


def _time_zones() -> list[tuple[str, str]]:
    zones = sorted(zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc/"))
    return [("", ""), *((zone, zone.replace("_", " ")) for zone in (*zones, "UTC"))]


class UserForm(forms.ModelForm):  # type: ignore[type-arg]
    roles = forms.MultipleChoiceField(
        label=_("Roles"),
        choices=Role.choices,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("An admin sees no patient's record unless also a nurse or doctor."),
    )

    class Meta:
        model = User
        fields = ["full_name", "username", "roles", "facility", "is_active"]


class NewUserForm(NewPassword, UserForm):
    password = password_field(_("First password, to be changed at first sign-in"))

    class Meta(UserForm.Meta):
        fields = ["full_name", "username", "roles", "facility"]

    def clean(self) -> None:
        UserForm.clean(self)
        NewPassword.clean(self)


class FacilityForm(forms.ModelForm):  # type: ignore[type-arg]
    time_zone = forms.ChoiceField(label=_("Time zone"), choices=_time_zones)

    class Meta:
        model = Facility
        fields = [
            *("name", "time_zone", "glucose_unit", "hba1c_unit", "body_units", "criteria"),
            *("meter_may_diagnose", "standing_order", "nurses_act_on_alerts", "random_check_percent"),
        ]


class SetupForm(NewPassword, FacilityForm):
    full_name = forms.CharField(label=_("Your full name"), max_length=100)
    username = User._meta.get_field("username").formfield()
    password = password_field(_("Password"))
    roles = forms.MultipleChoiceField(
        label=_("I also see patients, as a"),
        choices=[choice for choice in Role.choices if choice[0] != Role.ADMIN],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    field_order = [
        *("name", "time_zone", "glucose_unit", "hba1c_unit", "body_units"),
        *("full_name", "username", "password", "password_again", "roles"),
    ]

    class Meta(FacilityForm.Meta):
        fields = ["name", "time_zone", "glucose_unit", "hba1c_unit", "body_units"]

    def admin(self) -> User:
        data = self.cleaned_data
        return User(
            username=User.normalize_username(data["username"]), full_name=data["full_name"], roles=data["roles"]
        )
