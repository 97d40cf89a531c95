"""The demo's statistician, using a running server's pages without a browser."""

import re
import time

import requests

from tests.live_server import Server


class Statistician:
    def __init__(self, server: Server) -> None:
        self.url, self.session = server.url, requests.Session()
        self.session.trust_env = False
        self.get("/sign-in/")
        password = server.passwords["statistician"]
        self.post("/sign-in/", username="statistician@demo.invalid", password=password)

    def get(self, path: str) -> str:
        response = self.session.get(self.url + path)
        response.raise_for_status()
        return response.text

    def post(self, path: str, file: bytes | None = None, **fields: object) -> str:
        """Where the form leads."""
        data = {"csrfmiddlewaretoken": self.session.cookies["csrftoken"], **fields}
        files = {"file": ("data.csv", file)} if file else None
        response = self.session.post(self.url + path, data, files=files, allow_redirects=False)
        return response.headers["Location"]

    def upload(self, trial: str, file: bytes, **fields: object) -> None:
        """Send a file, wait for its preview, and store it."""
        path = self.post(f"{trial}upload/", file, **fields)
        self._wait_for_worker(path)
        self.post(path, seen="")
        self._wait_for_worker(path)

    def _wait_for_worker(self, upload: str) -> None:
        self.wait_for(f"{upload}progress/", '"at_work": false')

    def open_trial(self, protocol: str) -> str:
        return self.post(self.post("/trials/new/", text=protocol), seen=1)

    def wait_for(self, path: str, words: str) -> None:
        deadline = time.monotonic() + 120
        while not re.search(words, page := self.get(path)) or "data-busy" in page:
            if time.monotonic() > deadline:
                raise TimeoutError(words)
            time.sleep(0.1)
