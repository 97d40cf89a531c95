"""Faults on PostgreSQL and Redis, and of them."""

import signal

import pytest

from tests.faults.on_any_stack import (
    TEN_SUCCESSES,
    Faults,
    assert_told_of_the_outage,
    in_mid_look,
)
from tests.faults.rig import Rig
from tests.faults.trial import Trial, meanwhile
from tests.protocols import one_arm, with_wayward
from tests.services import Postgres, Redis, until

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    if not (Postgres.initdb and Redis.program):
        pytest.skip("PostgreSQL or Redis is not installed")
    folder = tmp_path_factory.mktemp("postgresql")
    with Postgres() as postgres, Redis() as redis, Rig(folder, postgres, redis) as rig:
        rig.set_up()
        yield rig


class TestFaults(Faults):
    pass


def test_redis_is_flushed_with_work_waiting_in_it(rig):
    # More analyses than the worker runs and fetches ahead together.
    more = "".join(f'[analyses.a{n}]\nplugin = "wayward"\nfault = "wait"\n' for n in range(9))
    trial = in_mid_look(rig, with_wayward("wait") + more)

    def is_waiting():
        return any(b"computing.compute" in each for each in rig.redis.client.lrange("looks", 0, -1))

    until(is_waiting, "work to wait in Redis")
    rig.redis.client.flushall()
    rig.open("plugin")
    trial.check("continue")


def test_redis_is_down_as_a_look_starts(rig):
    trial = Trial(rig, one_arm())
    trial.upload_as_far_as("look starting", TEN_SUCCESSES)
    rig.redis.crash()
    try:
        rig.open("look starting")
        until(lambda: trial.count("looks_look"), "the look to start")
        assert trial.enrol("without Redis").ok
        rig.browser.get(f"/trials/{trial.id}/")
    finally:
        rig.redis.start()
    trial.check("success")


def test_redis_is_silent(rig):
    trial = Trial(rig, one_arm())
    for number in range(4):  # so that workers have tasks to acknowledge
        assert trial.enrol(f"before-{number}").ok
    rig.redis.process.send_signal(signal.SIGSTOP)
    try:
        trial.upload(TEN_SUCCESSES)
    finally:
        rig.redis.process.send_signal(signal.SIGCONT)
    trial.check("success")


def test_postgresql_crashes_under_a_look_and_a_write(rig):
    trial, other = Trial(rig, one_arm()), Trial(rig, one_arm())
    trial.upload_as_far_as("look finishing", TEN_SUCCESSES)
    rig.shut("rows written")
    request = meanwhile(other.enrol, "cut short")
    rig.waiting_at("rows written")
    rig.postgres.crash()
    try:
        rig.open("rows written")
        rig.open("look finishing")
        assert request.result().status_code == 503
        assert_told_of_the_outage(rig, trial)
    finally:
        rig.postgres.start()
    trial.check("success")
    other.check()


def test_no_request_fails_on_a_connection_from_before_a_restart(rig):
    def enrol_many(prefix):
        requests = [meanwhile(trial.enrol, f"{prefix}-{number}") for number in range(16)]
        assert {each.result().status_code for each in requests} == {200}

    trial = in_mid_look(rig)
    enrol_many("before")
    rig.postgres.crash()
    rig.postgres.start()
    enrol_many("after")
    rig.open("plugin")
    trial.check("continue")


def test_a_frozen_worker_is_replaced_and_changes_nothing_when_it_wakes(rig):
    trial = in_mid_look(rig)
    frozen = rig.waiting_at("plugin").parent()
    frozen.suspend()
    try:
        rig.open("plugin")
        trial.await_looks(1)
        ended = rig.gates / f"ended trialmon.looks.computing.compute@{frozen.pid}"
        ended.unlink(missing_ok=True)
    finally:
        frozen.resume()
    until(ended.exists, "the frozen worker to end its task")
    trial.check("continue")
