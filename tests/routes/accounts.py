from uuid import uuid4

from tests.routes import ADMIN, PUBLIC, STAFF

ROUTES = {
    "accounts:sign-in": PUBLIC,
    "accounts:sign-out": PUBLIC,
    "accounts:setup": PUBLIC,
    "accounts:code": PUBLIC,
    "accounts:unlock": PUBLIC,
    "accounts:activity": PUBLIC,
    "accounts:password": STAFF,
    "accounts:profile": STAFF,
    "accounts:end-sign-in": STAFF,
    "accounts:authenticator": STAFF,
    "accounts:remove-authenticator": STAFF,
    "accounts:recovery-codes": STAFF,
    "accounts:unlock-user": ADMIN,
    "accounts:reset-authenticator": ADMIN,
    "accounts:users": ADMIN,
    "accounts:add-user": ADMIN,
    "accounts:edit-user": ADMIN,
    "accounts:reset-password": ADMIN,
    "accounts:facilities": ADMIN,
    "accounts:add-facility": ADMIN,
    "accounts:edit-facility": ADMIN,
}


def arguments(staff):
    return {"user": staff["nurse"].uuid, "facility": staff["nurse"].facility.uuid, "sign_in": uuid4()}
