"""An authenticator app."""

import base64

from django_otp.oath import totp

from clinic.accounts import authenticator, services


def code_for(secret, steps_ahead=0):
    return f"{totp(base64.b32decode(secret.replace(' ', '')), drift=steps_ahead):06d}"


def enrol(user):
    """Returns the recovery codes. It ends the user's sign-ins."""
    secret = authenticator.new_secret()
    assert authenticator.adopt(user, secret, code_for(secret))
    return services.save_authenticator(user=user)
