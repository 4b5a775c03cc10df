"""What people see and change of their own account."""

from uuid import UUID

import segno
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts import authenticator, services, sign_ins
from clinic.accounts.access import Request, requires
from clinic.accounts.forms.passwords import AuthenticatorForm, ChangePasswordForm, ConfirmForm
from clinic.accounts.permissions import Permission
from clinic.api import tokens
from clinic.audit.models import Event
from clinic.web.forms import form_page, posted

_SIGN_IN_ACTIONS = ("user.signed_in", "user.sign_in_failed", "user.locked_out", "user.recovery_code_used")
_RECENT = 10


@requires(Permission.SIGNED_IN)
def profile(request: Request) -> HttpResponse:
    user = request.user
    own = Event.objects.filter(actor=user).order_by("-at")
    # One action at a time, which the index answers without reading the user's other events.
    recent = [event for action in _SIGN_IN_ACTIONS for event in own.filter(action=action)[:_RECENT]]
    context = {
        "sign_ins": user.sign_ins.current().order_by("-started_at"),
        "recent": sorted(recent, key=lambda event: event.pk, reverse=True)[:_RECENT],
        "tokens": tokens.of(user),
    }
    return render(request, "accounts/profile.html", context)


@requires(Permission.SIGNED_IN)
@require_POST
def end_sign_in(request: Request, sign_in: UUID) -> HttpResponse:
    if found := request.user.sign_ins.filter(uuid=sign_in).first():
        sign_ins.end(by=request.user, sign_in=found)
        messages.success(request, _("That sign-in has ended."))
    return redirect("accounts:profile")


@requires(Permission.SIGNED_IN)
def password(request: Request) -> HttpResponse:
    user = request.user
    form = ChangePasswordForm(posted(request), request=request, user=user)
    if form.is_valid():
        services.set_password(by=user, user=user, password=form.cleaned_data["password"], keep=request.sign_in)
        update_session_auth_hash(request, user)
        messages.success(request, _("Your password is changed."))
        return redirect("home")
    first_use = _("Choose a password of your own before you go on.") if user.must_change_password else ""
    return form_page(request, form, title=_("Change password"), lead=first_use)


@requires(Permission.SIGNED_IN)
def set_up_authenticator(request: Request) -> HttpResponse:
    user = request.user
    form = AuthenticatorForm(
        posted(request), request=request, user=user, initial={"secret": authenticator.new_secret()}
    )
    if form.is_valid():
        return _show_codes(request, services.save_authenticator(user=user, keep=request.sign_in))
    if "secret" in form.errors:
        return redirect("accounts:authenticator")
    secret = form["secret"].value()
    return form_page(
        request,
        form,
        title=_("Set up an authenticator"),
        template="accounts/authenticator.html",
        picture=segno.make(authenticator.address(user, secret)).svg_data_uri(scale=5, light="#fff"),
        key=" ".join(secret[start : start + 4] for start in range(0, len(secret), 4)),
        button=_("Turn on"),
        back="" if user.needs_authenticator and not user.has_authenticator else reverse("accounts:profile"),
    )


@requires(Permission.SIGNED_IN)
def recovery_codes(request: Request) -> HttpResponse:
    if not request.user.has_authenticator:
        return redirect("accounts:profile")
    form = ConfirmForm(posted(request), request=request, user=request.user)
    if form.is_valid():
        return _show_codes(request, services.renew_recovery_codes(user=request.user))
    lead = _("The codes that you have now will stop working.")
    return form_page(
        request,
        form,
        title=_("New recovery codes"),
        lead=lead,
        button=_("Make new codes"),
        back=reverse("accounts:profile"),
    )


@requires(Permission.SIGNED_IN)
def remove_authenticator(request: Request) -> HttpResponse:
    user = request.user
    if user.needs_authenticator or not user.has_authenticator:
        return redirect("accounts:profile")
    form = ConfirmForm(posted(request), request=request, user=user)
    if form.is_valid():
        services.remove_authenticator(by=user, user=user, keep=request.sign_in)
        messages.success(request, _("The authenticator is turned off."))
        return redirect("accounts:profile")
    lead = _("Your password alone will then let anyone sign in as you.")
    return form_page(
        request,
        form,
        title=_("Turn off the authenticator"),
        lead=lead,
        button=_("Turn off"),
        back=reverse("accounts:profile"),
    )


def _show_codes(request: Request, codes: list[str]) -> HttpResponse:
    return render(request, "accounts/recovery_codes.html", {"codes": codes})
