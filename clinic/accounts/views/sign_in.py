import time

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.views import LogoutView
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from clinic.accounts import services
from clinic.accounts.access import public
from clinic.accounts.forms.passwords import CodeForm, SignInForm
from clinic.accounts.forms.people import SetupForm
from clinic.accounts.models import Facility, User
from clinic.crypto.models import WrappedKey
from clinic.web.forms import posted

_AWAITING_CODE = "awaiting_code"
_SECONDS_FOR_CODE = 5 * 60

sign_out = public(LogoutView.as_view())


def setup_code() -> str:
    """Printed at start-up, so that on a network only the installer can make the first admin."""
    return salted_hmac("setup", "first admin", algorithm="sha256").hexdigest()[:16]


@public
def sign_in(request: HttpRequest) -> HttpResponse:
    if not User.objects.people().exists():
        return redirect("accounts:setup")
    form = SignInForm(posted(request), request=request)
    if not form.is_valid():
        return render(request, "accounts/sign_in.html", {"form": form, "next": _next(request)})
    if not form.user.has_authenticator:
        return _enter(request, form.user)
    request.session[_AWAITING_CODE] = [form.user.pk, form.user.get_session_auth_hash(), time.time()]
    return redirect(reverse("accounts:code", query={"next": _next(request)}))


@public
def code(request: HttpRequest) -> HttpResponse:
    pk, password_mark, since = request.session.get(_AWAITING_CODE, (0, "", 0))
    user = User.objects.filter(pk=pk, is_active=True).first()
    if not user or user.get_session_auth_hash() != password_mark or time.time() - since > _SECONDS_FOR_CODE:
        return redirect("accounts:sign-in")
    form = CodeForm(posted(request), request=request, user=user)
    if not form.is_valid():
        return render(request, "accounts/code.html", {"form": form})
    del request.session[_AWAITING_CODE]
    return _enter(request, user)


@public
def setup(request: HttpRequest) -> HttpResponse:
    if User.objects.people().exists():
        return redirect("accounts:sign-in")
    if settings.PUBLIC_HOSTS and not constant_time_compare(request.GET.get("code", ""), setup_code()):
        return render(request, "accounts/setup.html", status=403)
    form = SetupForm(posted(request), instance=Facility.objects.order_by("pk").first(), initial={"time_zone": ""})
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    with transaction.atomic():
        list(WrappedKey.objects.select_for_update())  # of two first runs at once, one waits here
        if not User.objects.people().exists():
            password = form.cleaned_data["password"]
            login(request, services.create_admin(user=form.admin(), password=password, facility=form.instance))
    return redirect("home")


def _enter(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user)
    return HttpResponseRedirect(_next(request))


def _next(request: HttpRequest) -> str:
    target = request.POST.get("next") or request.GET.get("next", "")
    return target if url_has_allowed_host_and_scheme(target, allowed_hosts=None) else reverse("home")
