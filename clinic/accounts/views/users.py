from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from clinic.accounts import lockout, services
from clinic.accounts.access import Request, requires
from clinic.accounts.forms.passwords import ResetPasswordForm
from clinic.accounts.forms.people import NewUserForm, UserForm
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.web.forms import form_page, posted, submit

USERS_A_PAGE = 50


@requires(Permission.MANAGE_USERS)
def users(request: Request) -> HttpResponse:
    people, text = User.objects.people().order_by("-is_active", "username"), request.GET.get("q", "").strip()
    if wanted := text.casefold():  # not in SQL: SQLite ignores case in ASCII letters alone
        names = people.values_list("pk", "username", "full_name")
        people = people.filter(pk__in=[pk for pk, *both in names if any(wanted in name.casefold() for name in both)])
    page = Paginator(people, USERS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "accounts/users.html", {"page": page, "q": text, "locked": lockout.locked_names()})


@requires(Permission.MANAGE_USERS)
def add_user(request: Request) -> HttpResponse:
    form = NewUserForm(posted(request), initial={"facility": request.user.facility})

    def save() -> str:
        services.save_user(by=request.user, user=form.instance, first_password=form.cleaned_data["password"])
        return reverse("accounts:users")

    return submit(request, form, save, _("User added.")) or form_page(
        request, form, title=_("Add a user"), back=reverse("accounts:users")
    )


@requires(Permission.MANAGE_USERS)
def edit_user(request: Request, user: UUID) -> HttpResponse:
    form = UserForm(posted(request), instance=get_object_or_404(User.objects.people(), uuid=user))

    def save() -> str:
        saved = services.save_user(by=request.user, user=form.instance)
        return reverse("home" if saved == request.user else "accounts:users")

    return submit(request, form, save, _("User saved.")) or form_page(
        request, form, title=_("Edit user"), back=reverse("accounts:users")
    )


@requires(Permission.MANAGE_USERS)
def reset_password(request: Request, user: UUID) -> HttpResponse:
    person = get_object_or_404(User.objects.people(), uuid=user)
    if person == request.user:
        return redirect("accounts:password")  # which asks for the current one
    form = ResetPasswordForm(posted(request), request=request, user=person)

    def save() -> str:
        services.set_password(by=request.user, user=person, password=form.cleaned_data["password"])
        return reverse("accounts:users")

    return submit(request, form, save, _("Password reset.")) or form_page(
        request,
        form,
        title=_("Reset the password of %(name)s") % {"name": person},
        lead=_("They are signed out now and their API tokens stop working. Next time, they choose their own password."),
        back=reverse("accounts:users"),
    )


@requires(Permission.MANAGE_USERS)
@require_POST
def unlock_user(request: Request, user: UUID) -> HttpResponse:
    services.unlock(by=request.user, user=get_object_or_404(User.objects.people(), uuid=user))
    messages.success(request, _("The account is unlocked."))
    return redirect("accounts:users")


@requires(Permission.MANAGE_USERS)
def reset_authenticator(request: Request, user: UUID) -> HttpResponse:
    person = get_object_or_404(User.objects.people(), uuid=user)
    if person == request.user:
        return redirect("accounts:profile")
    form = forms.Form(posted(request))

    def save() -> str:
        services.remove_authenticator(by=request.user, user=person)
        return reverse("accounts:users")

    return submit(request, form, save, _("The authenticator is removed.")) or form_page(
        request,
        form,
        title=_("Remove the authenticator of %(name)s") % {"name": person},
        lead=_("For a lost phone. Make sure that it is really they who ask. They are signed out now."),
        button=_("Remove"),
        back=reverse("accounts:users"),
    )
