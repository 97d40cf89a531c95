"""All that someone can get out of the server, as text with the ids taken out."""

import logging
import re
from copy import deepcopy
from io import BytesIO
from zipfile import ZipFile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from pypdf import PdfReader

from tests.firewall.routes import addresses, api_writes
from tests.protocols import one_arm
from trialmon.api.tokens import make_token

#: Times are left in: the twins live by one clock, so even they must agree.
RANDOM = re.compile(
    r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}(?![0-9a-f])|\b[0-9a-f]{64}\b"
    r'|(?<=name="csrfmiddlewaretoken" value=")\w+|(?<=-token=")\w+'
    # A token's ending, and a new second factor's key and QR code.
    r"|(?<=<code>…)[0-9a-f]{4}"
    r'|\b([A-Z2-7]{4} ?){8}|(?<=%27segno%27)[^"]+'
)
#: For each of the API's writes, what the statistician could send.
BODIES = {
    "create_trial": {"protocol": "?"},
    "revise_draft": {"protocol": one_arm(), "version": 1},
    "lock_protocol": {"version": 1},
    "change_state": {"change": "pause", "reason": "Why"},
    "randomise": {"participant": "New", "eligible": True},
    "record_enrolment": {"participant": "New", "arm": "new"},
    "correct_enrolment": {"participant": "P1", "arm": "new", "site": "North", "enrolled": None}
    | {"in_error": False, "reason": "Why"},
    "record_outcome": {"participant": "P1", "values": {"outcome": "no"}, "reason": "Why"},
    "enter_totals": {"date": "2020-01-01", "totals": [{"arm": "new", "counts": {}}]},
    "report_adverse_event": {"participant": "P1", "term": "rash", "grade": 1, "serious": False}
    | {"date": "2020-01-01"},
    "store_upload": {},
    "start_look": {"kind": "unplanned", "reason": "Why"},
    "rerun_look": {"reason": "Why"},
}
#: What every page is sent. A reason would break a participant's code, which is meant to unmask.
FORM = {"participant": "P23", "endpoint": "response", "outcome": "yes"}
FILE = b"participant,response\nP21,0\nP22,lost"


def without_ids(text):
    return RANDOM.sub("…", text)


def text_of(response):
    content = response.content
    if content.startswith(b"%PDF"):
        pdf = PdfReader(BytesIO(content))
        return "\n".join([str(pdf.metadata), *(page.extract_text() for page in pdf.pages)])
    if content.startswith(b"PK"):
        with ZipFile(BytesIO(content)) as archive:
            return "\n".join(archive.read(name).decode() for name in archive.namelist())
    return content.decode()


def seen_in(response):
    headers = [f"{name}: {value}" for name, value in response.items() if name != "Content-Length"]
    return without_ids("\n".join([str(response.status_code), *headers, text_of(response)]))


class Visitor:
    """One person, with a browser and an API token. With no user, they have neither."""

    def __init__(self, user=None):
        secret = user and make_token(user=user, name="Mine", days=365)
        self.user, self.headers = user, {"Authorization": f"Bearer {secret}"} if user else {}

    def client(self):
        client = Client(headers=self.headers)
        if self.user:
            client.force_login(self.user)
        return client

    def answers(self, keys, *, writes):
        """Each route's name, what was asked of it, and the answer. Nothing is left changed."""
        client = self.client()
        cookies = client.cookies
        for name, at, address in addresses(keys):
            for method, ask in _requests(client, address, writes):
                with transaction.atomic():
                    client.cookies = deepcopy(cookies)
                    response = ask()
                    transaction.set_rollback(True)
                yield name, f"{method} {name} #{at}", response


def _requests(client, address, writes):
    yield "GET", lambda: client.get(address, {"id": "P1"})
    if not writes:
        return
    if not address.startswith("/api/"):
        yield "POST", lambda: client.post(f"{address}?id=P1", FORM, follow=True)
    for method, call in api_writes(address):
        if "multipart/form-data" in call["requestBody"]["content"]:
            sent = ({"file": SimpleUploadedFile("data.csv", FILE)},)
        else:
            sent = (BODIES[call["operationId"]], "application/json")
        yield method.upper(), lambda m=method, sent=sent: getattr(client, m)(address, *sent)


class LogLines(logging.Handler):
    """As they were written, before our formatter withholds anything."""

    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(f"{record.created} {record.name} {record.getMessage()}")
