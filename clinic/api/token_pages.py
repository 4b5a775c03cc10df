"""Where a user lists, makes and revokes their own tokens."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.api import tokens
from clinic.web.forms import posted, submit


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What it is for"), max_length=100)
    days = forms.IntegerField(
        label=_("Days until it expires"), min_value=1, max_value=tokens.MOST_DAYS, initial=tokens.DEFAULT_DAYS
    )


@requires(Permission.SIGNED_IN)
def own_tokens(request: Request) -> HttpResponse:
    form, made = TokenForm(posted(request)), list[str]()

    def issue() -> str:
        made.append(tokens.issue(by=request.user, user=request.user, **form.cleaned_data))
        return reverse("api:tokens")

    # The secret is stored nowhere, so it is shown in this answer. Reloading that redirects, and makes no second one.
    if (repeated := submit(request, form, issue)) and not made:
        return repeated
    context = {"form": TokenForm() if made else form, "secret": "".join(made), "tokens": tokens.of(request.user)}
    return render(request, "api/tokens.html", context)


@requires(Permission.SIGNED_IN)
@require_POST
def revoke_token(request: Request, token: UUID) -> HttpResponse:
    if own := list(tokens.of(request.user).filter(uuid=token)):
        tokens.revoke(by=request.user, tokens=own)
        messages.success(request, _("Token revoked."))
    return redirect("api:tokens")
