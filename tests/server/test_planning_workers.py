"""Runs that are split, cancelled, lost, or let down by a plugin."""

import random
import signal
import time

import pytest

from tests.protocols import with_wayward
from tests.server.cast import Cast
from tests.server.designs import SCENARIOS, THREE_LOOKS, latest, press, send
from trialmon.background.celery import app
from trialmon.background.sweeper import sweep
from trialmon.planning import actions, computing, steps, supervision
from trialmon.planning.models import Piece
from trialmon_analyses.design import evaluate

HOW = {"engine": "simulation", "trials": 13_000, "seed": 7}


class Killed(BaseException):
    """Stands for the end of a worker's process."""


@pytest.fixture
def cast(workers):
    cast = Cast.of(THREE_LOOKS, lock=False)
    workers()
    send(cast, "evaluate", **HOW)
    return cast


def assert_as_in_one_process(cast):
    run = latest(cast)
    assert run.state == "done"
    assert run.evaluation.scenarios == evaluate(cast.trial.protocol, **HOW).scenarios
    assert not Piece.objects.exists()


def test_designs_have_a_queue_of_their_own():
    assert app.amqp.router.route({}, computing.compute.name)["queue"].name == "designs"


@pytest.mark.parametrize("seed", range(2))
def test_chunks_in_any_order_and_delivered_twice_give_the_same_figures(cast, workers, seed):
    shuffle, shares = random.Random(seed).shuffle, []
    while workers.sent:
        assert len(workers.sent) <= computing.MOST_QUEUED
        shuffle(workers.sent)
        deliver = workers.sent.popleft()
        deliver()
        deliver()
        shares.append(latest(cast).share_done)
    assert shares == pytest.approx([*(done / 20 for done in range(21)), 1])
    assert_as_in_one_process(cast)


@pytest.mark.parametrize("delivered", [0, 1, 5, 13])
def test_the_sweeper_makes_up_for_lost_messages(cast, workers, later, delivered):
    for _ in range(delivered):
        workers.sent.popleft()()
    workers.sent.clear()
    later()
    assert_as_in_one_process(cast)


def die(*_):
    raise Killed


def test_a_killed_workers_chunk_is_run_again_once_its_lease_ends(cast, workers, later, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(steps, "run_chunk", die)
        with pytest.raises(Killed):
            workers()
    sweep()
    workers()
    assert latest(cast).state == "running"
    later()
    assert_as_in_one_process(cast)


def test_work_that_always_kills_its_worker_is_given_up(cast, later, workers, monkeypatch):
    monkeypatch.setattr(steps, "_exact_parts", die)
    workers.sent.clear()
    for _ in range(computing.MOST_ATTEMPTS):
        with pytest.raises(Killed):
            later()
    later()
    assert "crashed or hung" in cast.page("design")
    assert '"regions"' in latest(cast).problems[0]


def test_a_cancelled_run_stays_cancelled(cast, workers, later):
    for _ in range(3):
        workers.sent.popleft()()
    assert "was cancelled" in press(cast, "cancel-run", latest(cast)).text
    later()
    assert "data-busy" not in cast.page("design")
    assert (latest(cast).state, Piece.objects.count()) == ("cancelled", 0)
    assert "nothing to cancel" in press(cast, "cancel-run", latest(cast)).text


def test_a_worker_reports_progress_and_stops_when_cancelled(workers, monkeypatch):
    cast, seen = Cast.of(THREE_LOOKS, lock=False), []

    def calibrate(protocol, progress, **_):
        progress(0.4, "Trying")
        time.sleep(0.1)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])  # no beat amid these queries
        seen.append(run := latest(cast, "calibration"))
        actions.cancel(member=cast.member(), run=run)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        time.sleep(5)
        seen.append("went on")

    monkeypatch.setattr(supervision, "BEAT_SECONDS", 0.01)
    monkeypatch.setattr(steps, "calibrate", calibrate)
    send(cast, "calibrate", seen=1, false_positives=5)
    workers()
    [run] = seen
    assert (run.share_done, run.doing) == (0.4, "Trying")
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


@pytest.mark.parametrize("engine", ["exact", "simulation"])
@pytest.mark.parametrize(("fault", "why"), [("raise", "no luck"), ("hang", "gave no answer")])
def test_a_plugin_at_fault_is_named(outside_plugins, workers, monkeypatch, engine, fault, why):
    cast = Cast.of(with_wayward(fault) + SCENARIOS, lock=False)
    monkeypatch.setattr(supervision, "BEAT_SECONDS", 0.02)
    monkeypatch.setattr(supervision, "plugin_seconds", lambda: 0.1)
    send(cast, "evaluate", engine=engine, trials=100, seed=0)
    workers()
    [problem] = latest(cast).problems
    assert problem.startswith('analyses.other, plugin "wayward": ')
    assert why in problem
    assert why in cast.page("design")
