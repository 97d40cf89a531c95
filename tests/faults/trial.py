"""A trial as its statistician's script knows it, and the one check that follows every fault."""

from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import requests

from tests.protocols import alternating, as_csv
from tests.services import until

#: Empty rows, which make a file large enough to go to a worker.
PADDING = (b"\n" + b" " * 20) * 26_000


def meanwhile(request, *arguments):
    """A request that may never be answered, as a future."""
    threads = ThreadPoolExecutor(1)
    future = threads.submit(request, *arguments)
    threads.shutdown(wait=False)
    return future


class Trial:
    def __init__(self, rig, protocol):
        self.rig, self.id = rig, rig.script.open_trial(protocol)
        [self.number] = rig.sql(
            f"SELECT id FROM trials_trial WHERE public_id = '{UUID(self.id).hex}'"
        )
        #: Each participant's outcome, as the server has acknowledged it. None is pending.
        self.acknowledged = {}

    def send(self, method, path, headers=None, **options):
        script = self.rig.script
        with requests.Session() as session:
            session.trust_env = False
            headers = {**script.session.headers, **(headers or {})}
            url = f"{script.trials}/{self.id}/{path}"
            return session.request(method, url, headers=headers, timeout=180, **options)

    def call(self, method, path, **options):
        response = self.send(method, path, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def count(self, table, where="TRUE"):
        query = f"SELECT count(*) FROM {table} WHERE trial_id = {self.number} AND {where}"
        return self.rig.sql(query)[0]

    def _state_after(self, *passing):
        state = f"SELECT state FROM imports_upload WHERE public_id = '{UUID(self._upload).hex}'"
        until(lambda: self.rig.sql(state)[0] not in passing, "the upload")
        return self.rig.sql(state)[0]

    def preview(self, outcomes, *, large=False):
        """Sends the whole of a one-armed trial's data so far."""
        self._rows = alternating(treated=outcomes)
        file = as_csv(self._rows) + PADDING * large
        sent = self.call("POST", "uploads", files={"file": file})
        assert (sent["state"] == "working") <= large
        self._upload = sent["id"]
        assert self._state_after("checking") == "ready"

    def confirm(self):
        return self.send("POST", f"uploads/{self._upload}/store", json={})

    def await_storing(self):
        assert self._state_after("ready", "storing") == "stored"
        self.acknowledged |= {name: "yes" if each == "1" else "no" for name, _, each in self._rows}

    def upload(self, outcomes, *, large=False):
        self.preview(outcomes, large=large)
        assert self.confirm().status_code == 200
        self.await_storing()

    def upload_as_far_as(self, gate, outcomes):
        """The process that stops there. It holds the trial's lock, so no answer is awaited."""
        self.preview(outcomes)
        self.rig.shut(gate)
        meanwhile(self.confirm)
        self.await_storing()
        return self.rig.waiting_at(gate)

    def enrol(self, name):
        """Without an outcome, in a one-armed trial."""
        response = self.send("POST", "participants", json={"participant": name, "arm": "treated"})
        if response.ok:
            self.acknowledged[name] = None
        return response

    def randomise(self, name):
        body = {"participant": name, "eligible": True}
        response = self.send(
            "POST", "randomisations", {"Idempotency-Key": self.id + name}, json=body
        )
        assert response.status_code == 200, response.text
        self.acknowledged[name] = None
        return response

    def record(self, name, outcome):
        self.call("POST", "outcomes", json={"participant": name, "values": {"outcome": outcome}})
        self.acknowledged[name] = outcome

    def await_looks(self, number):
        def finished():
            return self.count("looks_look", "finished_at IS NOT NULL") >= number

        until(finished, f"{number} looks to finish")

    def check(self, *signals):
        """`signals` are those of the looks that are due. Returns the text of each one's alert."""
        self.await_looks(len(signals))
        batches = f"(SELECT batches FROM trials_trial WHERE id = {self.number})"
        until(lambda: self.count("looks_watch", f"batch = {batches}"), "every batch to be reviewed")

        # Nothing acknowledged is lost, and nothing else is there, in whole or in part.
        people = self.call("GET", "participants?limit=1000")["items"]
        assert {
            each["participant"]: each["outcomes"]["response"]["values"].get("outcome")
            for each in people
        } == self.acknowledged
        assert self.count("ledger_enrolment") == len(self.acknowledged)
        assert self.count("ledger_outcome") == sum(map(bool, self.acknowledged.values()))

        # Each due look has ended exactly once, with one alert and one email.
        looks = self.call("GET", "looks")["items"][::-1]
        assert tuple(each["signal"] for each in looks) == signals
        texts = []
        for look in (each["id"] for each in looks):
            [text] = self.rig.sql(f"SELECT text FROM alerts_alert WHERE path LIKE '%{look}%'")
            texts.append(text)
            assert len(until(lambda look=look: self.rig.mail.about(look), "the email")) == 1

        self.rig.run("verify", self.id)
        return texts
