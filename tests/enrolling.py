"""Sites that enrol over HTTP on the real server, for a test and a benchmark. Data are simulated."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import (
    HTTPCookieProcessor,
    HTTPErrorProcessor,
    ProxyHandler,
    Request,
    build_opener,
)

KIT = re.compile(r'id="kit">([\w-]{9})<')
BLOCKS = 'plugin = "permuted_blocks"\nby_site = true'
URN = 'plugin = "randomised_play_the_winner"'
THOMPSON = 'plugin = "thompson"\nupdate = "every_outcome"'


def protocol(allocation, looks, arms="AB"):
    return f"""
title = "Simulated"
arms = {list(arms)}
[endpoints.response]
type = "binary"
better = "higher"
[looks]
at = {looks}
[analyses.best]
plugin = "best_arm"
[allocation]
{allocation}
"""


class _AsSent(HTTPErrorProcessor):
    def http_response(self, request, response):
        return response


class Visitor:
    """Someone signed in to the demo server."""

    def __init__(self, server, role):
        self.url, self.cookies = server.url, CookieJar()
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies), _AsSent)
        sign_in = self._open(Request(self.url)).headers["Location"]
        self.get(sign_in)
        self.post(sign_in, username=f"{role}@demo.invalid", password=server.passwords[role])

    def _open(self, request):
        with self.opener.open(request, timeout=120) as response:
            response.text = response.read().decode()
        return response

    def get(self, path):
        response = self._open(Request(self.url + path))
        assert response.status == 200, response.text
        return response.text

    def post(self, path, body=None, kind="application/x-www-form-urlencoded", **fields):
        """Where a form that was accepted leads."""
        token = next(each.value for each in self.cookies if each.name == "csrftoken")
        headers = {"X-CSRFToken": token, "Content-Type": kind}
        response = self._open(Request(self.url + path, body or urlencode(fields).encode(), headers))
        assert response.status == 302, response.text
        return response.headers["Location"]

    def open_trial(self, text):
        """The address of a locked trial, with the demo's site staff in it."""
        trial = self.post("/trials/new/", text=text).removesuffix("protocol/")
        self.post(f"{trial}members/", email="site@demo.invalid", role="site", site="North")
        self.post(f"{trial}protocol/", seen=1)
        return trial

    def upload(self, trial, text):
        part = 'Content-Disposition: form-data; name="file"; filename="data.csv"'
        body = f"--edge\r\n{part}\r\n\r\n{text}\r\n--edge--\r\n".encode()
        preview = self.post(f"{trial}upload/", body, "multipart/form-data; boundary=edge")
        self.post(preview, seen="")

    def enrol(self, trial, participant):
        return self.post(f"{trial}enrol/", participant=participant, eligible="on")


def enrol_at_once(site, trial, size, clients=16):
    """Each participant's kit code. Outcomes lag behind, and some forms are sent twice at once."""

    def enrol(number):
        return KIT.search(site.get(site.enrol(trial, f"P{number}")))[1]

    def client(first):
        kits = {}
        for number in range(first, size, clients):
            kits[number] = enrol(number)
            if first == 0 and number + 1 < size:
                kits["again", number + 1] = enrol(number + 1)
            if (earlier := number - clients) >= 0:
                outcome = {"endpoint": "response", "outcome": "yes" if earlier % 3 else "no"}
                site.post(f"{trial}participants/outcome/", participant=f"P{earlier}", **outcome)
        return kits

    with ThreadPoolExecutor(clients) as pool:
        kits = {key: kit for each in pool.map(client, range(clients)) for key, kit in each.items()}
    for key in [key for key in kits if isinstance(key, tuple)]:
        assert kits.pop(key) == kits[key[1]]
    return kits


def verify(server, *words):
    command = [sys.executable, "-m", "trialmon.cli", "verify", *words]
    return subprocess.run(command, env=server.environment, capture_output=True, text=True)
