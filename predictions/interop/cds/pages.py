"""Where an admin registers the record systems that may ask for cards."""

import json
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit
from predictions.interop.cds import clients
from predictions.interop.models import CdsClient


class _KeysField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, indent=2) if isinstance(value, dict) else value and super().prepare_value(value)


class ClientForm(forms.ModelForm):  # type: ignore[type-arg]
    keys = _KeysField(
        label=gettext_lazy("Public keys"),
        help_text=gettext_lazy("The JWK Set, pasted whole. To change a key, list the old and the new for a while."),
        error_messages={"invalid": gettext_lazy("This is not JSON. Paste the JWK Set itself, not its address.")},
        widget=forms.Textarea({"rows": 8, "spellcheck": "false"}),
        max_length=30_000,
    )

    class Meta:
        model = CdsClient
        fields = ("name", "issuer", "facility", "keys", "is_active")
        help_texts = {
            "issuer": gettext_lazy("Exactly as in the iss of its tokens, such as https://records.example.org/"),
            "facility": gettext_lazy("Its cards follow this facility's criteria, alert limits and time zone."),
        }
        error_messages = {"issuer": {"unique": gettext_lazy("Another system is registered with this issuer.")}}


@requires(Permission.MANAGE_USERS)
def list_clients(request: Request) -> HttpResponse:
    addresses = {
        "discovery": request.build_absolute_uri(reverse("interop:cds-discovery")),
        "fhir": request.build_absolute_uri(reverse("interop:fhir")),
    }
    return render(
        request, "interop/clients.html", {"clients": CdsClient.objects.select_related("facility"), **addresses}
    )


@requires(Permission.MANAGE_USERS)
def edit_client(request: Request, client: UUID | None = None) -> HttpResponse:
    instance = get_object_or_404(CdsClient, uuid=client) if client else CdsClient(facility=request.user.facility)
    form = ClientForm(posted(request), instance=instance)

    def save() -> str:
        clients.save_client(by=request.user, client=form.instance)
        return reverse("interop:clients")

    return submit(request, form, save, _("Record system saved.")) or form_page(
        request,
        form,
        title=_("Edit a record system") if client else _("Register a record system"),
        lead=_("Its supplier can give you the issuer and the keys. Whoever it shows cards to will see risks."),
    )
