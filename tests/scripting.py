"""A script's way into a running server: a token made on its page, and a trial of its own."""

import re
import time

import requests

from tests.live_server import Server
from tests.over_http import Statistician


class Script:
    def __init__(self, server: Server) -> None:
        browser = Statistician(server).session
        form = {"name": "Script", "member": "all", "days": 7}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        page = browser.post(f"{server.url}/tokens/", form).text
        [self.token] = re.findall(r"trialmon_\w{64}", page)
        self.trials, self.session = f"{server.url}/api/v1/trials", requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    def call(self, method: str, path: str, **options: object) -> requests.Response:
        response = self.session.request(method, f"{self.trials}/{path}".rstrip("/"), **options)
        response.raise_for_status()
        return response

    def open_trial(self, protocol: str) -> str:
        trial = self.call("POST", "", json={"protocol": protocol}).json()["id"]
        self.call("POST", f"{trial}/lock", json={"version": 1})
        return trial

    def upload(self, trial: str, data: bytes) -> None:
        def settled(upload: dict) -> str:
            path = f"{trial}/uploads/{upload['id']}"
            while upload["state"] == "working":
                time.sleep(0.1)
                upload = self.call("GET", path).json()
            return path

        path = settled(self.call("POST", f"{trial}/uploads", files={"file": data}).json())
        settled(self.call("POST", f"{path}/store", json={}).json())

    def looks_when_done(self, trial: str) -> list[dict]:
        deadline = time.monotonic() + 120
        while self.call("GET", trial).json()["busy"]:
            if time.monotonic() > deadline:
                raise TimeoutError(trial)
            time.sleep(0.2)
        return self.call("GET", f"{trial}/looks").json()["items"]
