from django.urls import path

from clinic.accounts.views import facilities, idle, profile, sign_in, users

app_name = "accounts"
urlpatterns = [
    path("sign-in/", sign_in.sign_in, name="sign-in"),
    path("sign-out/", sign_in.sign_out, name="sign-out"),
    path("setup/", sign_in.setup, name="setup"),
    path("sign-in/code/", sign_in.code, name="code"),
    path("unlock/", idle.unlock, name="unlock"),
    path("activity/", idle.activity, name="activity"),
    path("password/", profile.password, name="password"),
    path("profile/", profile.profile, name="profile"),
    path("profile/sign-ins/<uuid:sign_in>/end/", profile.end_sign_in, name="end-sign-in"),
    path("profile/authenticator/", profile.set_up_authenticator, name="authenticator"),
    path("profile/authenticator/remove/", profile.remove_authenticator, name="remove-authenticator"),
    path("profile/recovery-codes/", profile.recovery_codes, name="recovery-codes"),
    path("users/", users.users, name="users"),
    path("users/new/", users.add_user, name="add-user"),
    path("users/<uuid:user>/", users.edit_user, name="edit-user"),
    path("users/<uuid:user>/password/", users.reset_password, name="reset-password"),
    path("users/<uuid:user>/unlock/", users.unlock_user, name="unlock-user"),
    path("users/<uuid:user>/authenticator/", users.reset_authenticator, name="reset-authenticator"),
    path("facilities/", facilities.facilities, name="facilities"),
    path("facilities/new/", facilities.edit_facility, name="add-facility"),
    path("facilities/<uuid:facility>/", facilities.edit_facility, name="edit-facility"),
]
