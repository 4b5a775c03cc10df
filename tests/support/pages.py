"""Use a page as a browser would: read its form, change some fields, and send it."""

import html
import re

from tests.support.forms import Markup


def main_part(response):
    return response.content.decode().partition("<main")[2].partition("</main>")[0] or response.content.decode()


def fields_of(response):
    """The values that the page's last form would send."""
    sent = Markup(response.content.decode()).forms[-1].untouched
    return {name: values[0] if len(values) == 1 else values for name, values in sent.items()}


def fill_in(client, url, **changes):
    return client.post(url, fields_of(client.get(url)) | changes, follow=True)


def confirm(client, url, response):
    """Tick "I have checked" and send the form again."""
    tick = re.search(r'name="confirm" value="(\w+)"', response.content.decode())[1]
    return client.post(url, fields_of(response) | {"confirm": tick}, follow=True)


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", main_part(response))).split())
