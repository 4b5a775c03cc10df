import re

from django.urls import reverse

from clinic.api import tokens
from tests.support.people import signed_in


def test_a_token_is_shown_once_and_a_reload_makes_no_second(nurse):
    client, url, form = signed_in(nurse), reverse("api:tokens"), {"name": "<Laboratory>", "days": 30}
    secret = re.search(r"dia_[\w-]+", client.post(url, form).text)[0]
    assert tokens.check(secret).user == nurse
    reloaded = client.post(url, form, follow=True).text
    assert "&lt;Laboratory&gt;" in reloaded and secret not in reloaded
    assert "Not saved" in client.post(url, form | {"days": 366}).text
    assert tokens.of(nurse).count() == 1


def test_a_user_sees_and_revokes_only_their_own(nurse, admin):
    secret = tokens.issue(by=nurse, user=nurse, name="Ward tablet")
    url = reverse("api:revoke-token", args=[tokens.of(nurse).get().uuid])
    assert "Ward tablet" not in signed_in(admin).post(url, follow=True).text
    assert tokens.check(secret)
    assert "Token revoked" in signed_in(nurse).post(url, follow=True).text
    assert not tokens.check(secret)
