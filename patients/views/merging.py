from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.web.forms import posted, submit
from patients.models import DuplicatePair, Patient
from patients.record import load_record
from patients.search.query import by_number
from patients.services import merging
from patients.services.merged_details import combine_second_contacts
from patients.views import lookup
from patients.views.pages import patient_form

PAGE = 20


class OtherRecordForm(forms.Form):
    number = forms.CharField(label=gettext_lazy("Clinic number of the other record"))


class MergeForm(forms.Form):
    decision = forms.ChoiceField(choices=[("merge", ""), ("apart", "")])


@requires(Permission.MERGE_PATIENTS)
def duplicates(request: Request) -> HttpResponse:
    pairs = DuplicatePair.objects.filter(facility=request.user.facility_id, dismissed=False)
    if (before := request.GET.get("before", "")).isdecimal():
        pairs = pairs.filter(pk__lt=int(before[:18]))
    found = list(pairs.prefetch_related("first", "second").order_by("-pk")[: PAGE + 1])
    audit.note(request.user, "list.opened", page="duplicates")
    return render(
        request,
        "patients/duplicates.html",
        {"pairs": found[:PAGE], "before": found[PAGE - 1].pk if found[PAGE:] else None},
    )


@requires(Permission.MERGE_PATIENTS)
def choose(request: Request, patient: UUID) -> HttpResponse:
    found = lookup.patient(request, patient)
    merging.require_own_patients(request.user, found)
    form = OtherRecordForm(posted(request))
    if form.is_valid():
        if (other := by_number(request.user, form.cleaned_data["number"])) and other != found:
            return redirect("patients:merge", found.uuid, other.uuid)
        form.add_error("number", ValidationError(_("No other patient has this number.")))
    return patient_form(request, found, form, title=_("Merge with another record"), button=_("Compare"))


@requires(Permission.MERGE_PATIENTS)
def merge(request: Request, patient: UUID, other: UUID) -> HttpResponse:
    kept, joined = lookup.patient(request, patient), lookup.patient(request, other)
    if kept == joined:
        return redirect(kept)
    merging.require_own_patients(request.user, kept, joined)
    form = MergeForm(posted(request))

    def save() -> str:
        if form.cleaned_data["decision"] == "apart":
            merging.dismiss_pair(by=request.user, one=kept, other=joined)
            return reverse("patients:duplicates")
        return merging.merge_patients(by=request.user, kept=kept, other=joined).get_absolute_url()

    merged = Patient(number=kept.number, **merging.details_after_merge(kept, joined))
    context = {"form": form, "kept": kept, "other": joined, "columns": [kept, joined, merged]}
    context["omitted_details"] = combine_second_contacts(kept, joined)[1]
    return submit(request, form, save, _("Saved.")) or render(
        request, "patients/merge.html", context | {"records": [load_record(kept), load_record(joined)]}
    )
