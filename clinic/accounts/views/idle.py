"""The idle lock. Unlocking resumes the same sign-in, so a form that was open can still be sent."""

from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from clinic.accounts import lockout, sign_ins
from clinic.accounts.access import Request, public
from clinic.accounts.forms.passwords import UnlockForm
from clinic.accounts.models import SignIn

_NOT_CARRIED = ("csrfmiddlewaretoken", "unlock_next", "current")


def ask_to_unlock(request: Request, form: UnlockForm | None = None) -> HttpResponse:
    """In place of the page that was asked for. A form that was posted is carried along."""
    if request.htmx:
        return trigger_client_event(HttpResponse(status=204), "locked")
    context = {
        "form": form,
        "locked_user": request.sign_in.user,
        "next": request.POST.get("unlock_next", "") if form else request.get_full_path(),
        "carried": _carried(request),
        "can": None,
    }
    return render(request, "accounts/locked.html", context, status=401 if form is None else 200)


@public
@require_POST
def unlock(request: Request) -> HttpResponse:
    by_script = request.get_preferred_type(["text/html", "application/json"]) == "application/json"
    if not (sign_in := _own(request)):
        return JsonResponse({"ended": True}) if by_script else redirect("accounts:sign-in")
    form = UnlockForm(request.POST, request=request, user=sign_in.user)
    if not form.is_valid():
        return JsonResponse({"problem": form.problem}) if by_script else ask_to_unlock(request, form)
    lockout.clear(sign_in.user)
    sign_ins.unlock(request, sign_in)
    if by_script:
        return JsonResponse({"seconds": sign_in.seconds_left})
    target = request.POST.get("unlock_next", "")
    if not url_has_allowed_host_and_scheme(target, allowed_hosts=None):
        return redirect("home")
    return HttpResponseRedirect(target, preserve_request=bool(_carried(request)))


@public
@require_POST
def activity(request: Request) -> HttpResponse:
    """The page reports that someone is typing, or with `lock` that they are leaving."""
    if not (sign_in := _own(request)):
        return JsonResponse({"seconds": 0})
    if "lock" in request.POST:
        sign_ins.lock(sign_in)
    else:
        sign_ins.keep_alive(sign_in)
    return JsonResponse({"seconds": sign_in.seconds_left})


def _own(request: Request) -> SignIn | None:
    """A tab left open by one person must not be uncovered by the next person's sign-in."""
    sign_in: SignIn | None = request.sign_in
    return sign_in if sign_in and request.GET.get("of", str(sign_in.uuid)) == str(sign_in.uuid) else None


def _carried(request: Request) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, values in request.POST.lists()
        if name not in _NOT_CARRIED and "password" not in name
        for value in values
    ]
