"""A script with a token, calling the API in process."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from trialmon.api.tokens import make_token


class Caller:
    def __init__(self, cast, role="statistician", *, scoped=False, **options):
        member = cast.member(role)
        scope = member if scoped else None
        self.secret = make_token(user=member.user, name="Test", days=7, member=scope, **options)
        headers = {"Authorization": f"Bearer {self.secret}"}
        self.client = Client(headers=headers, enforce_csrf_checks=True)
        self.base = f"/api/v1/trials/{member.trial.public_id}"

    def url(self, path):
        return path if path.startswith("/") else f"{self.base}/{path}".rstrip("/")

    def get(self, path="", **query):
        return self.client.get(self.url(path), query)

    def send(self, path, key=None, method="post", **body):
        headers = {"Idempotency-Key": key} if key else {}
        return getattr(self.client, method)(
            self.url(path), body, "application/json", headers=headers
        )

    def send_file(self, data, key=None, path="uploads", **fields):
        form = {"file": SimpleUploadedFile("data.csv", data), **fields}
        headers = {"Idempotency-Key": key} if key else {}
        return self.client.post(self.url(path), form, headers=headers)

    def store(self, upload, **body):
        return self.send(f"uploads/{upload['id']}/store", **body)

    def upload(self, data, **fields):
        return ok(self.store(ok(self.send_file(data, **fields))))["preview"]["summary"]


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def problems(response, status=422):
    assert response.status_code == status, response.text
    return [(each["place"], each["cause"]) for each in response.json()["problems"]]
