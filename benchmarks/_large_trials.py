"""Simulated trials of 20,000 with a member in each role, built in this process with no worker."""

from collections import deque
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
from django.db import transaction

from tests.protocols import as_csv, example
from tests.server import reviewing
from tests.server.cast import SITE, Cast
from trialmon.background.celery import app
from trialmon.enrolment.actions import randomise
from trialmon.imports.actions import begin
from trialmon.ledger.actions import record_outcome
from trialmon.looks import computing
from trialmon.safety.actions import upload_log
from trialmon.trials.membership import add_member
from trialmon.trials.models import Trial
from trialmon_analyses.monitoring.records import State

SIZE, SITES, EVENTS = 20_000, 466, 5000
#: So many of the live trial's participants are enrolled one by one, each with a look.
ONE_BY_ONE = 1000

LOG = """
[endpoints.serious_event]
type = "binary"
better = "lower"
from_log = "serious"

[analyses.adverse_events]
plugin = "adverse_events"
endpoint = "serious_event"

[looks]"""
SURVIVAL = """
title = "Survival"
arms = ["new", "standard"]
control = "standard"
endpoints.survival = { type = "time_to_event", better = "higher", unit = "months" }
looks = { count = "events", every = 400, final = 8000 }
analyses.effect = { plugin = "regions", parameter = "hazard_ratio", cuts = [1], names = ["a", "b"] }
rules = [{ signal = "success", when = { metric = "effect.a", above = 0.999 } }]
"""
LIVE = f"""
title = "Live"
arms = ["new", "standard"]
control = "standard"
endpoints.response = {{ type = "binary", better = "higher" }}
allocation.plugin = "randomised_play_the_winner"
looks.at = {[*range(1, ONE_BY_ONE), SIZE, 2 * SIZE]}
analyses.effect = {{ plugin = "regions", parameter = "difference", cuts = [0], names = ["a", "b"] }}
rules = [{{ signal = "success", when = {{ metric = "effect.b", above = 0.9999 }} }}]
"""

Workers = Callable[[], None]


def _people(random: np.random.Generator) -> list[np.ndarray]:
    """Ids, sites and dates. A tenth are at the site whose staff are members."""
    sites = np.char.add("Site ", random.integers(1, SITES, SIZE).astype(str))
    days = np.datetime64("2018-01-01") + np.sort(random.integers(0, 1500, SIZE))
    return [np.arange(SIZE), np.where(random.random(SIZE) < 0.1, SITE, sites), days]


def _binary(random: np.random.Generator, work: Workers) -> Cast:
    cast, (ids, sites, days) = Cast.of(example("stroke", ("[looks]", LOG))), _people(random)
    arms, died = random.choice(["Y", "N"], SIZE), (random.random(SIZE) < 0.09) * 1
    rows = list(zip(ids, sites, days, arms, died, strict=True))
    events = [
        (who, f"Term {random.integers(200)}", random.integers(1, 5), random.integers(2), days[who])
        for who in np.sort(random.choice(SIZE, EVENTS, replace=False))
    ]
    for end in range(1000, SIZE + 1, 1000):
        cast.upload(as_csv(rows[end - 1000 : end], "participant,HOSPNUM,enrolled,RXASP,ID14"))
        new = (each for each in events if end - 1000 <= each[0] < end)
        upload_log(member=cast.member(), data=as_csv(new, "participant,term,grade,serious,date"))
    return cast


def _survival(random: np.random.Generator, work: Workers) -> Cast:
    cast, months = Cast.of(SURVIVAL), random.exponential(60, SIZE)
    outcomes = np.clip(months, 0.1, 36).round(1), np.where(months < 36, "yes", "no")
    rows = zip(*_people(random), random.choice(["new", "standard"], SIZE), *outcomes, strict=True)
    cast.upload(as_csv(rows, "participant,site,enrolled,arm,survival,survival_event"), replay=True)
    return cast


def _live(random: np.random.Generator, work: Workers) -> Cast:
    cast = Cast.of(LIVE)
    site, responded = cast.member("site"), (random.random(SIZE) < 0.4) * 1
    for number in range(ONE_BY_ONE):
        randomise(member=site, participant=str(number), eligible=True)
        facts = {"endpoint": "response", "state": State.KNOWN, "value": responded[number]}
        record_outcome(member=site, participant=str(number), **facts)
    work()
    rows = zip(*_people(random), random.choice(["new", "standard"], SIZE), responded, strict=True)
    cast.upload(as_csv(list(rows)[ONE_BY_ONE:], "participant,site,enrolled,arm,response"))
    return cast


def build() -> None:
    """Those that the database lacks."""
    sent: deque[Callable[[], None]] = deque()

    def work() -> None:
        while sent:
            sent.popleft()()

    app.conf.task_always_eager = app.conf.task_eager_propagates = True
    with (
        patch.object(transaction, "on_commit", lambda send, **_: sent.append(send)),
        patch.object(computing, "isolated", lambda analyse, *_, **__: analyse()),
    ):
        for make in (_binary, _survival, _live)[Trial.objects.count() :]:
            with transaction.atomic():
                cast = make(np.random.default_rng(0), work)
                for role in ("data_manager", "pharmacist"):
                    add_member(member=cast.member(), email=f"{role}@example.org", role=role)
                work()
                *_, earlier, latest = cast.trial.looks.in_order()
                reviewing.release(cast, earlier, coded=True)
                reviewing.release(cast, latest)
                begin(member=cast.member(), data=b"participant\n1", name="data.csv", columns={})
                work()
