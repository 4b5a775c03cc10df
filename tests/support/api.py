"""Clients that hold a token."""

from django.test import Client

from clinic.api import tokens


def with_token(user):
    """Send JSON with `client.post(url, body, "application/json")`."""
    return Client(headers={"Authorization": f"Bearer {tokens.issue(by=None, user=user, name='Test')}"})


class Rest:
    """Each call checks the status, and returns the JSON."""

    def __init__(self, user):
        self.client = with_token(user)

    def send(self, method, path, body, status, **headers):
        url = path if path.startswith("/") else f"/api/v1/{path}"
        arguments = () if method == "get" else (body, "application/json")
        self.response = getattr(self.client, method)(url, *arguments, headers=headers)
        assert self.response.status_code == status, self.response.content
        return self.response.json()

    def get(self, path, status=200):
        return self.send("get", path, None, status)

    def ids(self, path):
        return [row["id"] for row in self.get(path)["results"]]

    def create(self, path, status=201, **body):
        return self.send("post", path, body, status)

    def post(self, path, status=200, **body):
        return self.send("post", path, body, status)

    def patch(self, path, status=200, **body):
        return self.send("patch", path, body, status)


def codes(refusal):
    return {error["field"]: error["code"] for error in refusal["errors"]}
