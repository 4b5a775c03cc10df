from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from clinic.accounts import authenticator, lockout
from clinic.accounts.models import User


def password_field(label: Any) -> forms.CharField:
    return forms.CharField(
        label=label,
        strip=False,
        max_length=200,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("At least 10 characters, and not a common one. A few words together work well."),
    )


def _known_password(label: Any) -> forms.CharField:
    return forms.CharField(label=label, strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))


class SignInForm(forms.Form):
    username = forms.CharField(
        label=_("User name"),
        max_length=200,
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}),
    )
    password = _known_password(_("Password"))

    def __init__(self, *args: Any, request: HttpRequest) -> None:
        super().__init__(*args)
        self.request = request

    def clean(self) -> None:
        if not self.errors:
            data, wrong = self.cleaned_data, str(_("The user name or password is wrong."))
            self.user = lockout.check_password(self.request, data["username"], data["password"], wrong)


class UsersForm(forms.Form):
    """About one known user."""

    def __init__(self, *args: Any, request: HttpRequest, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request, self.user = request, user


class CodeForm(UsersForm):
    code = forms.CharField(
        label=_("Code"),
        max_length=40,
        help_text=_("From your authenticator app. Without your phone, use a recovery code."),
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none", "autocomplete": "one-time-code"}),
    )

    def clean_code(self) -> None:
        lockout.check_code(self.request, self.user, self.cleaned_data["code"])


class UnlockForm(UsersForm):
    unlock_password = _known_password(_("Password"))  # named apart from the fields of a form that it carries

    def clean_unlock_password(self) -> None:
        lockout.check_password(self.request, self.user.username, self.cleaned_data["unlock_password"])

    @property
    def problem(self) -> str:
        return " ".join(map(str, self["unlock_password"].errors))


class ConfirmForm(UsersForm):
    """Proves that its user, and not a passer-by, is at the screen."""

    current = _known_password(_("Current password"))

    def clean_current(self) -> str:
        lockout.check_password(self.request, self.user.username, self.cleaned_data["current"])
        return str(self.cleaned_data["current"])


class AuthenticatorForm(ConfirmForm):
    field_order = ["code"]
    secret = forms.RegexField(r"^[A-Z2-7]{32}\Z", widget=forms.HiddenInput)
    code = forms.CharField(
        label=_("The six-digit code that the app shows"),
        max_length=40,
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "one-time-code"}),
    )

    def clean(self) -> None:
        data = self.cleaned_data
        if not self.errors and not authenticator.adopt(self.user, data["secret"], data["code"]):
            self.add_error("code", _("This code is wrong. If it stays so, check this computer's date and time."))


class NewPassword(forms.Form):
    password = password_field(_("New password"))
    password_again = forms.CharField(
        label=_("The same again"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean(self) -> None:
        data = self.cleaned_data
        if "password" not in data:
            return
        if data["password"] != data.get("password_again"):
            self.add_error("password_again", _("The two passwords differ."))
        try:
            password_validation.validate_password(data["password"], self.owner())
        except ValidationError as error:
            self.add_error("password", error)

    def owner(self) -> User:
        return User(username=self.cleaned_data.get("username", ""), full_name=self.cleaned_data.get("full_name", ""))


class ResetPasswordForm(NewPassword, UsersForm):
    def owner(self) -> User:
        return self.user


class ChangePasswordForm(ResetPasswordForm, ConfirmForm):
    field_order = ["current"]

    def clean_password(self) -> str:
        if self.cleaned_data["password"] == self.cleaned_data.get("current"):
            raise ValidationError(_("The new password must differ from the current one."))
        return str(self.cleaned_data["password"])
