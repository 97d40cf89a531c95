"""One masked trial, lived through in worlds that differ only in what must stay closed."""

import logging
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch
from uuid import uuid4

import time_machine
from django.core import mail
from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from tests.firewall.watching import FILE, LogLines, Visitor, seen_in, without_ids
from tests.server import reviewing
from tests.server.cast import Cast
from tests.server.receivers import administrator, hook
from trialmon.access.models import User
from trialmon.alerts import transports
from trialmon.alerts.concerns import acknowledge, unacknowledged
from trialmon.api.models import Token
from trialmon.background.sweeper import sweep
from trialmon.committee.models import Minutes, Review
from trialmon.committee.reviewing import attach_minutes, comment, withdraw
from trialmon.editor.amending import amend_protocol
from trialmon.editor.models import Sketch
from trialmon.enrolment import actions as enrolment
from trialmon.exports.actions import bundle_look
from trialmon.imports.actions import begin
from trialmon.imports.models import Upload
from trialmon.ledger.models import AdverseEventEntry, Enrolment
from trialmon.looks.actions import rerun, safety_look, unplanned_look
from trialmon.planning.actions import start_evaluation
from trialmon.planning.models import Run
from trialmon.trials.membership import add_member
from trialmon_analyses.workbench import QUESTIONS

ARMS = ["zorblat", "quenmid"]
#: Every text that a user can type has this in it.
MARKUP = "<script>alert(1)</script>"
PROTOCOL = f"""
title = "Twin {MARKUP}"
arms = {ARMS}
control = "quenmid"

[endpoints.response]
type = "binary"
better = "higher"
window_days = 14

[endpoints.serious_event]
type = "binary"
better = "lower"
from_log = "serious"

[allocation]
sizes = [4]

[looks]
at = [16, 40]

[analyses.effect]
plugin = "regions"
parameter = "difference"
cuts = [0]
names = ["worse", "better"]

[analyses.safety]
plugin = "regions"
endpoint = "serious_event"
parameter = "difference"
cuts = [0]
names = ["fewer", "more"]

[analyses.adverse_events]
plugin = "adverse_events"
endpoint = "serious_event"

[[rules]]
signal = "success"
when = {{ metric = "effect.better", above = 0.99 }}

[[rules]]
signal = "harm"
when = {{ metric = "effect.worse", above = 0.99 }}

[[rules]]
signal = "harm"
from = 16
when = {{ metric = "safety.more", above = 0.95 }}

[scenarios.no_effect]
null = true
response = {{ zorblat = 0.5, quenmid = 0.5 }}
serious_event = {{ zorblat = 0.1, quenmid = 0.1 }}
"""
MEMBERS = ["sponsor", "site", "data_manager", "pharmacist"]
OUTSIDERS = ["stranger", "administrator", "nobody"]
ENROLLED = 24


class World:
    """`turned` is None, or what is exchanged to turn success into harm: "arms" or "outcomes"."""

    def __init__(self, workers, clock, turned, observers):
        self.workers, self.clock, self.turned, self.observers = workers, clock, turned, observers
        #: For each observer, what they saw, by when and where.
        self.seen = defaultdict(dict)
        #: For each observer, the statuses that each route gave them.
        self.statuses = defaultdict(lambda: defaultdict(set))
        for name in (*MEMBERS, "stranger"):
            User.objects.create_user(f"{name}@example.org", "so that no invitation has a link")
        self.cast = cast = Cast.of(PROTOCOL)
        for role in ("data_manager", "pharmacist"):
            add_member(member=cast.member(), email=f"{role}@example.org", role=role)
        users = {role: cast.member(role).user for role in [*MEMBERS, "statistician"]}
        users |= {"stranger": User.objects.get(email="stranger@example.org"), "nobody": None}
        users["administrator"] = administrator()
        self.visitors = {name: Visitor(user) for name, user in users.items()}
        for role in [*MEMBERS, "statistician"]:
            hook(cast.member(role), f"https://hooks.example.org/{role}")
        Sketch.objects.create(user=users["sponsor"], started=True, answer={})
        start_evaluation(member=cast.member(), version=cast.trial.in_force, trials=1000)

    def wait(self, **time):
        self.workers()
        self.clock.shift(timedelta(**time))
        sweep()
        self.workers()

    def _site_sends(self, path, **body):
        address = f"/api/v1/trials/{self.cast.trial.public_id}/{path}"
        response = self.site.post(address, body, "application/json")
        assert response.status_code == 200, response.text
        self.seen["site"][f"{path} {body['participant']}"] = seen_in(response)

    def enrol(self):
        self.site = self.visitors["site"].client()
        for number in range(ENROLLED):
            self._site_sends("randomisations", participant=f"P{number}", eligible=True)
            if number % 4 == 3:
                self.wait(days=1)

    def _does_well(self, number):
        arm = Enrolment.objects.get(participant=f"P{number}").arm
        return (arm == ARMS[0]) != bool(self.turned)

    def report_outcomes(self):
        """Some are still pending, and others are in while their windows are open."""
        for number in range(ENROLLED - 3):
            well, who = self._does_well(number), f"P{number}"
            self._site_sends("outcomes", participant=who, values={"outcome": ["no", "yes"][well]})
            if not well and number < 12:
                event = {"term": f"Bleeding {MARKUP}", "grade": 3, "serious": True}
                day = str(timezone.now().date())
                self._site_sends("adverse-events", participant=who, date=day, **event)

    def worry(self):
        """What a closed circle does about harm, and would not do about success."""
        cast, statistician = self.cast, self.cast.member()
        unplanned_look(member=statistician, reason=f"Harm {MARKUP}")
        safety = safety_look(member=statistician, reason="Bleeding")
        self.workers()
        review = reviewing.release(cast, safety, remarks="Please meet today.")
        withdraw(member=statistician, review=review, reason="The planned look has it all.")
        rerun(member=statistician, look=self.planned, reason="To be sure of the harm")
        self.workers()
        bundle_look(member=statistician, look=self.planned)
        for concern in unacknowledged(statistician):
            acknowledge(member=statistician, concern=concern)

    @property
    def planned(self):
        return self.cast.trial.looks.filter(kind="planned").latest("id")

    def review(self):
        signal, chair = self.planned.signal, self.cast.member("chair")
        review = reviewing.release(self.cast, self.planned, remarks=f"It is {signal}. {MARKUP}")
        comment(member=self.cast.member("committee"), review=review, text=f"{signal} {MARKUP}")
        attach_minutes(member=chair, review=review, name=f"{MARKUP}.txt", content=signal.encode())
        self.workers()
        return review

    def keys(self, name):
        """Real ids where this world has such a thing, and made-up ones where it has none."""
        trial, user = self.cast.trial, self.visitors[name].user

        def of(*queries, field="public_id"):
            return [each.values_list(field, flat=True).last() or uuid4() for each in queries]

        looks = trial.looks.order_by("id")
        own = self.cast.member(name if name in MEMBERS else "statistician")
        return {
            "trial_id": [trial.public_id],
            "look_id": of(looks.filter(kind="planned"), looks.exclude(kind="planned")),
            "review_id": of(Review.objects.all()),
            "minutes_id": of(Minutes.objects.all()),
            "concern_id": of(trial.concerns.order_by("id")),
            "alert_id": of(own.alerts.order_by("id"), self.cast.member("chair").alerts.all()),
            "webhook_id": of(own.webhooks.order_by("id")),
            "member_id": [self.cast.member("committee").public_id],
            "run_id": of(*(Run.objects.filter(kind=each) for each in ("evaluation", "live"))),
            "token_id": of(Token.objects.filter(user=user)),
            "identity": of(AdverseEventEntry.objects.order_by("id"), field="identity"),
            "upload_id": of(Upload.objects.all()),
            "sketch_id": of(Sketch.objects.filter(user=user)),
            "number": [2],
            "slug": [next(iter(QUESTIONS))],
            "uidb64": ["MQ"],
            "token": ["no-such-token"],
        }

    def look_around(self, moment, *, writes=False, who=None):
        for name in set(self.observers) & set(who or self.observers):
            cache.clear()
            sent = len(self.workers.sent)
            for route, asked, response in self.visitors[name].answers(
                self.keys(name), writes=writes
            ):
                self.seen[name][f"{moment}: {asked}"] = seen_in(response)
                self.statuses[name][route].add(response.status_code)
            # Their writes were rolled back, so their tasks go too.
            while len(self.workers.sent) > sent:
                self.workers.sent.pop()

    def live(self):
        self.enrol()
        self.report_outcomes()
        # The data are reviewed, and the harm check is not computed yet.
        self.workers.sent.popleft()()
        self.look_around("while workers are busy", who=["data_manager", "administrator"])
        self.wait(days=1)
        # Its author has had a harm signal in one world, and no result in the other.
        amended = PROTOCOL.replace("[16, 40]", "[16, 44]").encode()
        amend_protocol(member=self.cast.member(), protocol=amended, seen=1, reason=MARKUP)
        for _ in range(11):
            self.wait(days=1)
        for _ in range(6):
            self.wait(hours=1)
        if self.turned:
            self.worry()
        review = self.review()
        begin(member=self.cast.member("data_manager"), data=FILE, name=MARKUP, columns={})
        self.signals = {(look.kind, look.signal) for look in self.cast.looks}
        self.entries = list(self.cast.trial.events.values_list("summary", flat=True))
        self.look_around("before the recommendation", writes=True)
        said = {"words": MARKUP, "reason": f"Despite {self.planned.signal}", "acknowledged": True}
        reviewing.decide(self.cast, reviewing.sign(self.cast, review, "pause", **said), "pause")
        self.wait(minutes=1)
        self.look_around("after the same recommendation", who=["sponsor"])


@contextmanager
def _alike_by_chance(turned):
    """The same draws in every world. Where arms are exchanged, each gives the other arm."""
    assign = enrolment.assign

    def exchanged(*given):
        drawn = assign(*given)
        return replace(drawn, arm=1 - drawn.arm) if turned == "arms" else drawn

    with (
        patch("trialmon.enrolment.models.secrets", SimpleNamespace(token_bytes=bytes)),
        patch.object(enrolment, "assign", exchanged),
    ):
        yield


def lived(workers, turned, observers):
    """A world from start to finish. The database is left as it was."""
    log, messages = LogLines(), defaultdict(list)

    def receive(url, body, headers):
        stamp = headers["webhook-timestamp"]
        messages[url.rpartition("/")[2]].append(f"{stamp} {sorted(headers)} {body.decode()}")
        return 200

    with ExitStack() as stack:
        clock = stack.enter_context(
            time_machine.travel(datetime(2030, 3, 4, 9, tzinfo=UTC), tick=False)
        )
        stack.enter_context(_alike_by_chance(turned))
        stack.enter_context(patch.object(transports, "post_to", receive))
        stack.enter_context(transaction.atomic())
        logging.root.addHandler(log)
        stack.callback(logging.root.removeHandler, log)
        mail.outbox.clear()
        world = World(workers, clock, turned, observers)
        world.live()
        transaction.set_rollback(True)
    for name in observers:
        user = world.visitors[name].user
        emails = [each for each in mail.outbox if user and user.email in each.to]
        world.seen[name]["emails"] = without_ids("\n".join(map(_as_sent, emails)))
        world.seen[name]["webhooks"] = without_ids("\n".join(messages[name]))
    world.seen["administrator"]["log"] = without_ids("\n".join(log.lines))
    return world


def _as_sent(email):
    return f"{email.extra_headers} {email.subject}\n{email.body}"
