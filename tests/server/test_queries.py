"""No page asks the database more often for a larger trial, or for a member of more trials."""

import re
from datetime import date

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.protocols import as_csv
from tests.server import reviewing
from tests.server.cast import Cast
from tests.server.sites import ARMS, URN, enrol, outcome, protocol
from tests.server.touring import client_of, tour
from trialmon.committee.reviewing import attach_minutes, comment
from trialmon.enrolment.actions import break_code
from trialmon.looks.actions import rerun
from trialmon.safety.actions import report
from trialmon.trials.membership import add_member
from trialmon_analyses.monitoring.adverse_events import AdverseEvent

MORE = """
[endpoints.serious_event]
type = "binary"
better = "lower"
from_log = "serious"
[[rules]]
signal = "success"
when = { metric = "best.probability", above = 0.7 }
"""
PROTOCOL = protocol(URN, looks="every = 5\nfinal = 50", more=MORE)
BY_ROLE = ("home", "dashboard", "participant", "adverse", "reviews", "history", "treatment")
#: Those that read no trial's data, a second way to the same work, and a review with no forerunner.
UNLIKE = re.compile("workbench|new-trial|edit-|openapi|readiness|pdf|xlsx|download_|#2")


def grow(cast, workers, turn):
    """One more of everything that a page lists."""
    manager, name = cast.member(), f"L{turn}"
    enrol(cast, name)
    outcome(cast, name, 1)
    report(member=manager, event=AdverseEvent(name, "rash", 1, False, date.today()))
    break_code(member=cast.member("site"), participant=name, reason="An emergency")
    rows = [(f"P{turn}{n}", ARMS[n % 2], n % 2, f"Site {turn}") for n in range(4)]
    cast.upload(as_csv(rows, "participant,arm,response,site"))
    workers()
    look = rerun(member=manager, look=cast.looks[-1], reason="To be sure")
    workers()
    review = reviewing.release(cast, look)
    comment(member=cast.member("chair"), review=review, text="A word")
    attach_minutes(member=cast.member("chair"), review=review, name="a", content=b"a")
    reviewing.decide(cast, reviewing.sign(cast, review, reason="Why"), "continue")
    add_member(member=manager, email=f"pharmacist{turn}@example.org", role="pharmacist")
    other = Cast.of(PROTOCOL)
    other.upload(as_csv([*rows, ("Q", ARMS[1], 1, "")], "participant,arm,response,site"))
    workers()


def queries_of(cast):
    counts = {}
    for role in ("statistician", "site"):
        client = client_of(member := cast.member(role))
        for name, address in tour(member):
            if not name.startswith(BY_ROLE if role == "site" else "") or UNLIKE.search(name):
                continue
            # The first sight of a signal in a list goes into the trail.
            if name in {"home", "alerts"}:
                client.get(address)
            with CaptureQueriesContext(connection) as made:
                status = client.get(address).status_code
            if status == 200:
                counts[role, name] = len(made)
    return counts


def test_each_page_makes_as_many_queries_at_any_size(workers):
    cast = Cast.of(PROTOCOL)
    for turn in range(2):
        grow(cast, workers, turn)
    small = queries_of(cast)
    grow(cast, workers, 2)
    assert len(small) > 60
    assert queries_of(cast) == small
