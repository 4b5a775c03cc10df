from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out


class AccountsConfig(AppConfig):
    name = "clinic.accounts"

    def ready(self) -> None:
        from clinic.accounts import sign_ins

        user_logged_in.connect(sign_ins.on_sign_in)
        user_logged_out.connect(sign_ins.on_sign_out)
