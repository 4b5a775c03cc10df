from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from clinic.accounts.models import User
from clinic.api import tokens
from clinic.api.models import Token


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token]:
        scheme, _space, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            raise AuthenticationFailed(_("Send a token in the header `Authorization: Bearer TOKEN`."), "no_token")
        view = (request.parser_context or {}).get("view")
        if not (token := tokens.check(secret.strip(), getattr(view, "also_reads", "NULL"))):
            raise AuthenticationFailed(_("This token is unknown, has expired or was revoked."), "bad_token")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
