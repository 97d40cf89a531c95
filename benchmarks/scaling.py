"""A large simulation on one worker and on two, from the Design page, on PostgreSQL and Redis."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tests.installation import Installation
from tests.over_http import Statistician
from tests.protocols import example
from tests.services import Postgres, Redis, until

from .timing import Row

LATEST = "SELECT {} FROM planning_run ORDER BY id DESC LIMIT 1"
#: Enough chunks for each worker to get some, and so to have loaded its code.
WARMING_TRIALS = 20_000


def _simulate(site: Installation, user: Statistician, trial: str, trials: int) -> tuple:
    """The seconds that it took, and the figures."""
    form = {"evaluate-engine": "simulation", "evaluate-trials": trials, "evaluate-seed": 1}
    start = time.perf_counter()
    user.post(f"{trial}design/", **form)
    # Asked seldom, as asking takes processor time from the workers.
    until(lambda: time.sleep(0.2) or site.sql(LATEST.format("state")) != ["running"], "a run", 1800)
    seconds = time.perf_counter() - start
    assert site.sql(LATEST.format("state")) == ["done"], site.sql(LATEST.format("problems"))
    return seconds, site.sql(LATEST.format("result -> 'scenarios'"))


def rows(trials: int = 200_000) -> Iterator[Row]:
    if not (Postgres.initdb and Redis.program):
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Installation(Path(folder), DATABASE_URL=postgres.url(), REDIS_URL=redis.url) as site,
    ):
        site.migrate_and_add_a_statistician()
        site.start("sweeper", "sweep")
        site.start_web()
        user, runs = Statistician(site), []
        trial = user.open_trial(example("four-arms")).removesuffix("protocol/")
        for name in ("first", "second"):
            site.start(name, "worker", "--queues", "designs", TRIALMON_DESIGN_PROCESSES="1")
            until(lambda: _listening(redis) > len(runs), "the worker to start")
            _simulate(site, user, trial, min(trials, WARMING_TRIALS))
            runs.append(_simulate(site, user, trial, trials))
    (one, figures), (two, same_figures) = runs
    assert figures == same_figures
    name = f"Four adaptive arms, {trials:,} trials a scenario, on two workers"
    yield Row(name, two, "one worker", one, goal=None)


def _listening(redis: Redis) -> int:
    return sum(each["cmd"] == "brpop" for each in redis.client.client_list())
