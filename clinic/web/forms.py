"""Show a form, and carry it out once."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.utils.crypto import salted_hmac

from clinic.web.models import Submission

_MOST_CONTROLS = 2000
_controls: dict[tuple[str, str], str] = {}


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"

    def render(self, template_name: str, context: dict[str, Any], request: HttpRequest | None = None) -> str:
        """Drawing controls is half the cost of the vitals page, so those with nothing typed in them are kept."""
        draw = partial(super().render, template_name, context, request)
        widget = context.get("widget")
        if not widget or (widget["value"] and "optgroups" not in widget):
            return draw()
        key = (template_name, json.dumps(context, default=str))
        if len(_controls) > _MOST_CONTROLS:
            _controls.clear()
        return _controls.get(key) or _controls.setdefault(key, draw())


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


class DateTimeInput(forms.DateTimeInput):
    input_type = "datetime-local"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%dT%H:%M")


class Confirmable(forms.Form):
    """Shows a tick box while an error has the code "confirm". The tick holds only for the values that were queried."""

    @property
    def fingerprint(self) -> str:
        values = [self[name].data for name in self.fields]
        return salted_hmac("confirm", repr(values), algorithm="sha256").hexdigest()

    @property
    def is_confirmed(self) -> bool:
        return self.data.get("confirm") == self.fingerprint

    @property
    def asks_confirmation(self) -> bool:
        return any(self.has_error(name, "confirm") for name in self.errors)


def date_field(label: Any, **options: Any) -> forms.DateField:
    return forms.DateField(label=label, widget=DateInput(), input_formats=["%Y-%m-%d"], **options)


def note_field(label: Any, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, max_length=2000, widget=forms.Textarea({"rows": 2}), **options)


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def submit(
    request: HttpRequest, form: forms.BaseForm, action: Callable[[], str], done: str = ""
) -> HttpResponse | None:
    """If the form is valid, run `action` and redirect to the address it returns; otherwise None.

    A ValidationError from the action lands on the form. The same post again only repeats the redirect.
    """
    if not form.is_bound:
        return None
    key = _submission_key(request)
    if earlier := Submission.objects.filter(key=key).first():
        return HttpResponseRedirect(earlier.outcome)
    if not form.is_valid():
        return None
    try:
        with transaction.atomic():
            # A twin that arrives now waits at this row until the first has committed.
            submission, is_first = Submission.objects.get_or_create(key=key)
            if is_first:
                submission.outcome = action()
                submission.save(update_fields=["outcome"])
    except ValidationError as error:
        for field, errors in error.update_error_dict({}).items():
            form.add_error(field if field in form.fields else NON_FIELD_ERRORS, errors)
        return None
    if done:
        messages.success(request, done)
    return HttpResponseRedirect(submission.outcome)


def form_page(
    request: HttpRequest,
    form: forms.BaseForm,
    *,
    title: str,
    template: str = "components/form_page.html",
    **context: Any,
) -> HttpResponse:
    """Takes `lead`, a sentence under the title; `button`; `is_final`, which makes it red; and `back`, for Cancel."""
    return render(request, template, {"form": form, "title": title, **context})


def _submission_key(request: HttpRequest) -> str:
    # The CSRF token differs each time that a form is shown, so it tells a second post from a second form.
    # With the content in the key, a form that was changed after going back is not mistaken for a repeat.
    files = [(name, file.name, file.size) for name, chosen in request.FILES.lists() for file in chosen]
    content = repr((request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files))
    return salted_hmac("submission", content, algorithm="sha256").hexdigest()
