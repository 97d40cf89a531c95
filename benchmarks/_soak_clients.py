"""The soak's clients. Each sends one request, waits for the answer, thinks, and sends the next."""

import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import requests

from ._soak_seed import ARMS, MOST_ADDED

#: Who reads what, as the address after the trial's own or from the root.
PAGES = [
    ("statistician", "dashboard", ""),
    ("statistician", "participants", "participants/"),
    ("statistician", "looks", "looks/"),
    ("statistician", "home", "/"),
    ("committee", "dashboard", ""),
    ("committee", "a look", "looks/{look}/"),
    ("committee", "alerts", "/alerts/"),
    ("sponsor", "dashboard", ""),
    ("site", "participants", "participants/"),
]
CLIENTS_A_TEAM = 2
SHARE_OF_WRITES = 0.5
MOST_REQUESTS = 20_000


def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    return session


@dataclass
class Client:
    url: str
    number: int
    team: dict
    #: By what was asked for.
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: Counter[str] = field(default_factory=Counter)
    #: By trial and participant: the outcome, or None until it too has been acknowledged.
    acknowledged: dict[int, dict[str, int | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def sign_in(self) -> None:
        self.random, self.script, self.awaited = random.Random(self.number), _session(), None
        self.script.headers["Authorization"] = f"Bearer {self.team['token']}"
        self.browsers = {role: _session() for role in self.team["emails"]}
        for role, browser in self.browsers.items():
            browser.get(f"{self.url}/sign-in/")
            form = {"username": self.team["emails"][role], "password": self.team["password"]}
            form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
            answer = browser.post(f"{self.url}/sign-in/", form, allow_redirects=False)
            assert answer.status_code == 302, answer.text

    def _timed(self, name: str, session: requests.Session, path: str, body: object = None) -> bool:
        method, start = "POST" if body else "GET", time.perf_counter()
        try:
            ended = session.request(
                method, self.url + path, json=body, timeout=60, allow_redirects=False
            ).status_code
        except requests.RequestException as error:
            ended = type(error).__name__
        self.seconds[name].append(time.perf_counter() - start)
        if ended != 200:
            self.errors[f"{name}: {ended}"] += 1
        return ended == 200

    def _read(self, trial: dict) -> None:
        role, name, path = self.random.choice(PAGES)
        if not path.startswith("/"):
            path = f"/trials/{trial['id']}/{path.format(look=trial['look'])}"
        self._timed(f"Page: {name}, {role}", self.browsers[role], path)

    def _write(self, name: str, trial: dict, call: str, **body: object) -> bool:
        return self._timed(
            f"API: {name}", self.script, f"/api/v1/trials/{trial['id']}/{call}", body
        )

    def _enrol(self, trial: dict) -> None:
        own = self.acknowledged[trial["number"]]
        name = f"C{self.number}-{len(own)}"
        person = {"participant": name, "site": "Site 0"}
        if trial["randomises"]:
            stored = self._write("randomise", trial, "randomisations", eligible=True, **person)
        else:
            arm = self.random.choice(ARMS)
            stored = self._write("enrol", trial, "participants", arm=arm, **person)
        if stored:
            own[name], self.awaited = None, (trial, name)

    def _record(self, trial: dict, name: str) -> None:
        self.awaited, outcome = None, int(self.random.random() < 0.3)
        values = {"outcome": ("no", "yes")[outcome]}
        if self._write("outcome", trial, "outcomes", participant=name, values=values):
            self.acknowledged[trial["number"]][name] = outcome

    def run(self, end: float, think: float) -> None:
        for _ in range(MOST_REQUESTS):
            time.sleep(think * self.random.expovariate(1))
            if time.monotonic() > end:
                return
            trial = self.random.choice(self.team["trials"])
            has_room = len(self.acknowledged[trial["number"]]) < MOST_ADDED // CLIENTS_A_TEAM
            writes = self.random.random() < SHARE_OF_WRITES
            if writes and self.awaited:
                self._record(*self.awaited)
            elif writes and has_room:
                self._enrol(trial)
            else:
                self._read(trial)
