"""The record systems that may ask for cards, and the check of their tokens. No key is ever fetched."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.exceptions import AuthenticationFailed

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from predictions.interop.models import CdsClient, UsedToken, keyed

MOST_KEYS = 10
LONGEST_LIFE = timedelta(hours=1)
CLOCK_DRIFT = timedelta(seconds=60)
_LEAST_RSA_BITS = 2048
_ALGORITHMS = {
    "RSA": ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    "P-256": ("ES256",),
    "P-384": ("ES384",),
    "P-521": ("ES512",),
}


@transaction.atomic
def save_client(*, by: User, client: CdsClient) -> None:
    access.require(by, Permission.MANAGE_USERS)
    action = "cds_client.edited" if client.pk else "cds_client.added"
    client.keys = public_keys(client.keys)
    client.save()
    audit.record(by, action, [client])


def public_keys(given: Any) -> dict[str, list[dict[str, str]]]:
    """A JWK Set, or one JWK, as a set that holds only what a signature is checked with."""
    listed = given.get("keys", [given]) if isinstance(given, dict) else None
    if not (isinstance(listed, list) and 1 <= len(listed) <= MOST_KEYS and all(isinstance(k, dict) for k in listed)):
        raise _bad_keys(_("Paste a JWK Set with 1 to %(most)d keys.") % {"most": MOST_KEYS})
    if any(secret in key for key in listed for secret in ("d", "k", "p")):
        raise _bad_keys(_("This holds a private or shared key. Paste only the public half, and have the key replaced."))
    parts = ("kid", "kty", "alg", "crv", "x", "y", "n", "e")
    keys = [
        {name: key[name] for name in parts if isinstance(key.get(name), str) and key[name].isprintable()}
        for key in listed
        if key.get("use") != "enc"
    ]
    if not keys or len({key.get("kid") for key in keys} - {None, ""}) < len(keys):
        raise _bad_keys(_("Each signing key needs a kid of its own."))
    for key in keys:
        if not _is_usable(key):
            text = _("Key %(kid)s cannot be used. It must be RSA of 2,048 bits or more, or P-256, P-384 or P-521.")
            raise _bad_keys(text % {"kid": key["kid"][:60]})
    return {"keys": keys}


def client_for(token: str, audience: str) -> CdsClient:
    """The client that signed this token for this address. A token works once."""
    import jwt

    try:
        unchecked = jwt.decode_complete(token, options={"verify_signature": False})
        client, key = _claimed(unchecked["payload"].get("iss"), unchecked["header"].get("kid"))
        if (algorithm := unchecked["header"].get("alg")) not in _algorithms(key):
            raise AuthenticationFailed(_("The token's alg is not one that its key is for."))
        claims = jwt.decode(
            token,
            jwt.PyJWK(key, algorithm),
            algorithms=[algorithm],
            audience=audience,
            issuer=client.issuer,
            leeway=CLOCK_DRIFT,
            options={"require": ["iss", "aud", "exp", "iat", "jti"]},
        )
    except jwt.InvalidAudienceError:
        raise AuthenticationFailed(_("The token's aud must be %(address)s.") % {"address": audience}) from None
    except (jwt.PyJWTError, TypeError, OverflowError) as error:
        raise AuthenticationFailed(_("The token is refused: %(reason)s.") % {"reason": error}) from None
    _use_once(client, claims["jti"], int(claims["exp"]))
    return client


def forget_used_tokens() -> None:
    UsedToken.objects.filter(expires_at__lt=timezone.now()).delete()


def _claimed(issuer: object, kid: object) -> tuple[CdsClient, dict[str, str]]:
    if isinstance(issuer, str) and issuer.isprintable():
        for client in CdsClient.objects.filter(issuer=issuer, is_active=True).select_related("facility"):
            for key in client.keys["keys"]:
                if key["kid"] == kid:
                    return client, key
    raise AuthenticationFailed(_("No registered client has this token's iss and kid."))


def _use_once(client: CdsClient, nonce: str, expiry: int) -> None:
    if expiry > (timezone.now() + LONGEST_LIFE + CLOCK_DRIFT).timestamp():
        raise AuthenticationFailed(_("The token must expire within an hour."))
    today = client.facility.today()
    try:
        with transaction.atomic():
            # Twice the drift, for a host whose clock is ahead of the one that checks the token.
            kept_until = datetime.fromtimestamp(expiry, UTC) + 2 * CLOCK_DRIFT
            UsedToken.objects.create(key=keyed(client.issuer, nonce), expires_at=kept_until)
            if client.last_used_on != today:
                CdsClient.objects.filter(pk=client.pk).update(last_used_on=today)
    except IntegrityError:
        raise AuthenticationFailed(_("This token has been used. Sign a new one, with a new jti, each time.")) from None


def _algorithms(key: dict[str, str]) -> list[str]:
    """From the registered key, never from the token."""
    possible = _ALGORITHMS.get("RSA" if key.get("kty") == "RSA" else key.get("crv", ""), ())
    return [algorithm for algorithm in possible if key.get("alg", algorithm) == algorithm]


def _is_usable(key: dict[str, str]) -> bool:
    import jwt

    try:
        public = jwt.PyJWK(key).key
    except jwt.PyJWTError, KeyError, ValueError:
        return False
    return bool(_algorithms(key)) and (key["kty"] == "EC" or public.key_size >= _LEAST_RSA_BITS)


def _bad_keys(text: str) -> ValidationError:
    return ValidationError({"keys": text})
