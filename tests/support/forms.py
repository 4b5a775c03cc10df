"""Someone at a browser, without the cost of one: reads a page's links and forms, and sends the forms."""

import time
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

import requests

from tests.support.installations import wait_for


@dataclass
class Form:
    action: str
    method: str
    values: dict = field(default_factory=dict)  # name -> what is sent if nothing is touched
    offered: dict = field(default_factory=dict)  # name -> the choices; none for a text box

    @property
    def untouched(self):
        return {name: values or self.offered[name][:1] for name, values in self.values.items()}


class Markup(HTMLParser):
    """The links and forms of a page's main part."""

    def __init__(self, text, url=""):
        super().__init__()
        self.text, self.url, self.links, self.forms, self._select, self._textarea = text, url, [], [], "", ""
        self.feed(text[text.index("<main") : text.index("</main>")] if "<main" in text else text)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        self.links += [urljoin(self.url, has[name]) for name in ("href", "hx-get") if has.get(name)]
        if tag == "form":
            self.forms.append(Form(urljoin(self.url, has.get("action", "")), has.get("method", "get")))
        elif tag == "select":
            self._select = has["name"]
        elif self.forms and (tag == "option" or (tag in ("input", "textarea") and "name" in has)):
            form, value = self.forms[-1], has.get("value", "on" if has.get("type") == "checkbox" else "")
            name = self._select if tag == "option" else has["name"]
            if tag == "option" or has.get("type") in ("radio", "checkbox"):
                form.offered.setdefault(name, []).append(value)
                if has.keys() & {"checked", "selected"}:
                    form.values.setdefault(name, []).append(value)
                elif tag == "option" and len(form.offered[name]) == 1:
                    form.values.setdefault(name, [])
            else:
                form.values[name], self._textarea = [value], name if tag == "textarea" else ""

    def handle_data(self, data):
        if self._textarea:
            self.forms[-1].values[self._textarea] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        self._textarea = ""

    def form_with(self, name):
        return next(form for form in self.forms if name in form.values | form.offered or name in form.action)


class Page(Markup):
    def __init__(self, response):
        super().__init__(response.text if "html" in response.headers.get("Content-Type", "") else "", response.url)
        self.response, self.text = response, response.text


class Visitor:
    def __init__(self, url):
        self.base, self.session, self.pages = url, requests.Session(), []
        self.session.trust_env = False
        # The server hangs up after refusing a post unread, and a browser then repeats its next GET.
        self.session.mount("http://", requests.adapters.HTTPAdapter(max_retries=1))

    def request(self, method, url, **options):
        page = Page(self.session.request(method, urljoin(self.base, url), timeout=120, **options))
        assert page.response.status_code < 500, url
        self.pages.append(page)
        return page

    def open(self, url):
        return self.request("get", url)

    def send(self, form, files=None, **typed):
        where = "data" if form.method == "post" else "params"
        return self.request(form.method, form.action, files=files, **{where: form.untouched | typed})

    def submit(self, url, files=None, **typed):
        """The page's first form that posts. It must be accepted."""
        page = self.send(next(form for form in self.open(url).forms if form.method == "post"), files, **typed)
        if 'name="confirm"' in page.text:
            form = page.form_with("confirm")
            page = self.send(form, files, **typed, confirm=form.offered["confirm"])
        assert page.response.history, page.text[page.text.find('id="problems"') :][:600]
        return page

    def wait(self, url, text):
        """For a job: opens the page until it shows this."""
        wait_for(lambda: text in self.open(url).text or time.sleep(0.5), seconds=400)
        return self.pages[-1]
