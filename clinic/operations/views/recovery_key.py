"""Two pages: one shows a new key, and the next asks for its end from the paper. The server keeps none of it between."""

import textwrap
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.operations import services
from clinic.operations.backups import recovery
from clinic.operations.models import RecoveryKey, label_of
from clinic.web.forms import form_page

_GROUP, _ASKED = 5, 8  # 58 characters in fives: the last two groups hold eight


def _proof(public: str, secret: str) -> str:
    return salted_hmac("recovery key", public + recovery.tidy(secret)[-_ASKED:], algorithm="sha256").hexdigest()


class ConfirmForm(forms.Form):
    public = forms.CharField(widget=forms.HiddenInput)
    proof = forms.CharField(widget=forms.HiddenInput)
    ending = forms.CharField(
        label=gettext_lazy("The key's last 8 characters"),
        max_length=200,
        widget=forms.TextInput({"autocomplete": "off", "autofocus": True, "spellcheck": "false"}),
    )

    def clean_ending(self) -> Any:
        data = self.cleaned_data
        if not constant_time_compare(data.get("proof", ""), _proof(data.get("public", ""), data["ending"])):
            raise forms.ValidationError(_("That is not how this key ends. Check the paper, or start again."))
        return data["ending"]


@requires(Permission.MANAGE_SYSTEM)
def recovery_key(request: Request) -> HttpResponse:
    if "public" not in request.POST:
        secret, public = recovery.generate()
        context = {
            "prefix": recovery.PREFIX,
            "groups": textwrap.wrap(secret.removeprefix(recovery.PREFIX), _GROUP),
            "label": label_of(public),
            "form": ConfirmForm(initial={"public": public, "proof": _proof(public, secret)}),
            "earlier": recovery.current(),
        }
        return render(request, "operations/recovery_key.html", context)
    form = ConfirmForm(request.POST) if "ending" in request.POST else ConfirmForm(initial=request.POST.dict())
    if not form.is_valid():
        lead = _("Read them from the paper marked %(label)s.") % {"label": label_of(request.POST["public"])}
        title, template = _("Confirm the recovery key"), "operations/confirm_key.html"
        return form_page(request, form, title=title, template=template, lead=lead, button=_("Confirm"))
    if not RecoveryKey.objects.filter(public=form.cleaned_data["public"]).exists():  # or it was posted twice
        recovery.adopt(by=request.user, public=form.cleaned_data["public"])
        services.back_up_now(by=request.user)
    messages.success(request, _("The recovery key is confirmed. Backups are made every night."))
    return redirect("home")
