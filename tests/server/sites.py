"""Trials that randomise on the server, and short ways to enrol in them."""

from tests.server.cast import Cast
from trialmon.enrolment.actions import randomise
from trialmon.enrolment.models import Assignment
from trialmon.ledger.actions import record_outcome
from trialmon.ledger.models import Enrolment
from trialmon.trials.membership import add_member
from trialmon_analyses.monitoring.records import State

ARMS = ["zorblat", "quenmid", "vexilon"]
URN = 'plugin = "randomised_play_the_winner"'


def protocol(allocation="", *, arms=2, top="", endpoint="", looks="at = [1000]", more=""):
    return f"""
title = "Simulated"
arms = {ARMS[:arms]}
{top}
[endpoints.response]
type = "binary"
{"" if "better" in endpoint else "better = 'higher'"}
{endpoint}
[looks]
{looks}
[analyses.best]
plugin = "best_arm"
[allocation]
{allocation}
{more}
"""


def trial_of(*args, **options):
    cast = Cast.of(protocol(*args, **options))
    add_member(member=cast.member(), email="pharmacist@example.org", role="pharmacist")
    return cast


def enrol(cast, name, role="site", **options):
    return randomise(member=cast.member(role), participant=name, eligible=True, **options)


def arm_of(cast, name):
    return Enrolment.objects.current(cast.trial).get(participant=name).arm


def outcome(cast, name, value, state=State.KNOWN, **options):
    facts = {"participant": name, "endpoint": "response", "state": state, "value": value}
    record_outcome(member=cast.member(), **facts, **options)


def draws(cast):
    made = Assignment.objects.filter(trial=cast.trial_id).order_by("number")
    return list(made.values_list("drawn", flat=True))
