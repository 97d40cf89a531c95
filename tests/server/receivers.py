"""Webhook receivers on loopback, for the length of a test."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from trialmon.access.models import User
from trialmon.alerts.webhooks import add_webhook, allow_origin


def administrator():
    return User.objects.get_or_create(email="admin@example.org", is_administrator=True)[0]


def hook(member, url):
    """Allows the address's origin and adds the webhook. Returns its secret."""
    allow_origin(user=administrator(), origin="/".join(url.split("/")[:3]))
    return add_webhook(member=member, url=url)


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.got.append((self.path, dict(self.headers), body))
        self.server.payloads.append(json.loads(body))
        self.server.meanwhile(self)
        self.send_response(self.server.status)
        self.send_header("Location", f"{self.server.origin}/elsewhere")
        self.end_headers()
        self.wfile.write(b"the receiver's own words")

    def log_message(self, *_):
        pass


@contextmanager
def listening(handler=Recorder):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.origin = f"http://127.0.0.1:{server.server_port}"
        server.got, server.payloads, server.status = [], [], 200
        server.meanwhile = lambda request: None
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
