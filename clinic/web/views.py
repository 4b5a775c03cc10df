from django.http import HttpResponse
from django.shortcuts import render

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission


@requires(Permission.SIGNED_IN)
def home(request: Request) -> HttpResponse:
    return render(request, "web/home.html")
