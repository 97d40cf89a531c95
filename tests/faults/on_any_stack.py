"""Faults that either stack must survive. Each stack's module runs them all."""

import pytest
import requests

from tests.enrolling import URN, protocol
from tests.faults.trial import Trial, meanwhile
from tests.installation import kill
from tests.protocols import one_arm, with_wayward
from tests.server.designs import SCENARIOS
from tests.services import until

#: The outcomes on which the wayward plugin does as it is told. No rule is met.
SEVEN = "1110000"
#: 1 - 2^-11 of the posterior is above a half, which passes the first look's 0.999.
TEN_SUCCESSES = "1" * 10
#: `trialmon worker` runs it at the lowest priority, where a busy machine would starve it.
DESIGNS_WORKER = "from trialmon.site.worker import work; work('designs')"


def in_mid_look(rig, text=None):
    """A trial whose first look has a plugin at work, until its gate is opened."""
    trial = Trial(rig, text or with_wayward("wait"))
    rig.shut("plugin")
    trial.upload(SEVEN)
    rig.waiting_at("plugin")
    return trial


def assert_told_of_the_outage(rig, trial):
    refused = trial.enrol("refused")
    assert refused.status_code == 503
    assert "cannot reach its database" in refused.json()["problems"][0]["cause"]
    page = rig.browser.session.get(f"{rig.url}/trials/{trial.id}/")
    assert page.status_code == 503
    assert "a disk is full" in page.text


class Faults:
    def test_a_worker_is_killed_twice_in_mid_look(self, rig):
        trial = in_mid_look(rig)
        rig.restart("looks")
        rig.waiting_at("plugin")
        rig.restart("looks")
        rig.open("plugin")
        trial.check("continue")

    def test_a_plugins_process_is_killed_and_then_the_one_that_watches_it(self, rig):
        trial = in_mid_look(rig)
        kill([rig.waiting_at("plugin")])
        plugin = rig.waiting_at("plugin")
        kill([plugin.parent()])
        until(lambda: rig.waiting_at("plugin") != plugin, "the orphan to end, and another to begin")
        rig.open("plugin")
        trial.check("continue")

    @pytest.mark.parametrize("moment", ["look starting", "look finishing"])
    def test_a_worker_is_killed_inside_its_transaction(self, rig, moment):
        trial = Trial(rig, one_arm())
        rig.kill(rig.part_of(trial.upload_as_far_as(moment, TEN_SUCCESSES)))
        assert trial.count("looks_look", "finished_at IS NOT NULL") == 0
        rig.mend()
        trial.check("success")

    @pytest.mark.parametrize("part", ["web", "others"], ids=["web server", "worker"])
    def test_a_kill_in_mid_import(self, rig, part):
        trial = Trial(rig, one_arm())
        trial.preview(TEN_SUCCESSES, large=part == "others")
        rig.shut("rows written")
        request = meanwhile(trial.confirm)
        assert rig.part_of(rig.waiting_at("rows written")) == part
        rig.kill(part)
        if part == "web":
            assert isinstance(request.exception(), requests.ConnectionError)
        assert trial.count("ledger_enrolment") == trial.count("ledger_batch") == 0
        rig.mend()
        trial.await_storing()
        assert trial.count("ledger_batch") == 1
        trial.check("success")

    def test_the_web_server_is_killed_in_mid_enrolment(self, rig):
        trial = Trial(rig, protocol(URN, [3, 40]))
        trial.randomise("first")
        for name, is_stored in [("rows written", False), ("rows committed", True)]:
            rig.shut(name)
            request = meanwhile(trial.randomise, name)
            rig.waiting_at(name)
            rig.kill("web")
            assert isinstance(request.exception(), requests.ConnectionError)
            stored = len(trial.acknowledged) + is_stored
            assert trial.count("ledger_enrolment") == trial.count("enrolment_assignment") == stored
            rig.mend()
            assert trial.randomise(name).headers["Idempotent-Replayed"] == str(is_stored).lower()
        for name in list(trial.acknowledged):
            trial.record(name, "yes")
        assert trial.count("enrolment_assignment") == 3
        trial.check("continue")

    def test_every_task_is_delivered_twice(self, rig):
        trial = Trial(rig, with_wayward(""))
        rig.shut("twice")
        trial.upload(SEVEN, large=True)
        trial.await_looks(1)
        trial.upload(SEVEN + "1" * 33)
        trial.check("continue", "success")
        for task in ("imports.tasks.work", "looks.tasks.review", "looks.computing.compute"):
            assert rig.marks(f"twice trialmon.{task}")
        assert rig.marks("twice trialmon.alerts.*")

    def test_the_mail_server_is_down(self, rig):
        trial = Trial(rig, one_arm())
        rig.mail.stop()
        trial.upload(TEN_SUCCESSES)
        trial.await_looks(1)
        its_email = f"body LIKE '%{trial.id}/looks/%'"
        tried = f"SELECT id FROM alerts_email WHERE {its_email} AND attempts > 0"
        until(lambda: rig.sql(tried) and rig.marks("ended trialmon.alerts.*"), "a try to fail")
        assert not rig.mail.about(f"{trial.id}/looks/")
        rig.mail.start()
        # Spares the half minute until the next try.
        rig.sql(f"UPDATE alerts_email SET due_at = raised_at WHERE {its_email}")
        trial.check("success")

    def test_the_disk_is_full(self, rig):
        trial = in_mid_look(rig)
        with rig.full_disk():
            assert_told_of_the_outage(rig, trial)
            rig.open("plugin")
            until(lambda: rig.marks("failed trialmon.looks.computing.*"), "the worker to fail")
        assert trial.enrol("afterwards").ok
        trial.check("continue")

    def test_plugins_that_misbehave(self, rig):
        told = {
            "hang in C": "gave no answer within 21 seconds, and was killed",
            "hang": "gave no answer within 8 seconds",
            "crash": "crashed its process (exit status 1)",
            "segfault": "crashed its process (Segmentation fault)",
            "greed": "asked for more memory than it may have",
            "nan": '"other.share" could not be computed',
        }
        rig.restart("looks", TRIALMON_PLUGIN_SECONDS="8")
        try:
            trials = {fault: Trial(rig, with_wayward(fault)) for fault in told}
            for trial in trials.values():
                trial.upload(SEVEN)
            for fault, trial in reversed(trials.items()):
                [alert] = trial.check("not_evaluated")
                assert told[fault] in alert
                # The other analysis stands: P(rate > 1/2) is 93/256 under Beta(4, 5).
                assert "0.3633" in rig.browser.get(f"/trials/{trial.id}/")
        finally:
            rig.kill("looks")

    def test_a_worker_is_killed_in_mid_design(self, rig):
        # Those of the other tests' trials, whose plugins misbehave.
        rig.sql("DELETE FROM planning_piece")
        trial = Trial(rig, with_wayward("wait") + SCENARIOS)
        rig.shut("plugin")
        rig.browser.get(f"/trials/{trial.id}/design/")
        try:
            rig.start("designs", "manage", "shell", "-c", DESIGNS_WORKER)
            kill([rig.waiting_at("plugin")])
            rig.open("plugin")
            ended = (
                "SELECT state FROM planning_run WHERE state != 'running' AND version_id ="
                f" (SELECT version_id FROM trials_trial WHERE id = {trial.number})"
            )
            assert until(lambda: rig.sql(ended), "the design") == ["done"]
        finally:
            rig.kill("designs")
        trial.check()
