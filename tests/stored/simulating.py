"""A small simulated installation, with a row in every table that holds a trial's record.

At a release that changes what is stored, add its backup here and keep those before it:

    python -m tests.stored.simulating tests/stored/VERSION.zip
"""

import os
import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from trialmon.site.start import set_up

PASSWORD = "of a simulated installation"
SURVIVAL = """
title = "Survival"
arms = ["new", "standard"]
control = "standard"
[endpoints.survival]
type = "time_to_event"
better = "higher"
[looks]
count = "events"
at = [10, 30]
[analyses.log_rank]
plugin = "spending"
[columns.survival]
time = "days"
event = { column = "died" }
"""
DROP = """
[[rules]]
signal = "drop"
when = { metric = "best.probability", below = 0.01 }
automatic = true
"""


def _reviewed():
    """Seven successes in ten, as corrected from eight; then a review, signed and decided."""
    from tests.protocols import one_arm, treated
    from tests.server import reviewing
    from tests.server.cast import Cast
    from trialmon.committee.reviewing import attach_minutes, comment, withdraw
    from trialmon.editor.amending import amend_protocol
    from trialmon.looks.actions import rerun
    from trialmon.planning.actions import start_evaluation

    scenario = "[scenarios.null]\nnull = true\nresponse = { treated = 0.5 }\n"
    cast = Cast.of(one_arm(more=scenario))
    start_evaluation(member=cast.member(), version=cast.trial.in_force)
    cast.upload(treated("1111111100"))
    withdraw(member=cast.member(), review=reviewing.release(cast), reason="A slip was found.")
    cast.upload(treated("1111111000.x"), reason="A slip.")
    rerun(member=cast.member(), look=cast.looks[0], reason="Corrected.")
    review = reviewing.release(cast, remarks="Simulated.")
    comment(member=cast.member("committee"), review=review, text="Agreed.")
    attach_minutes(
        member=cast.member("chair"), review=review, name="minutes.txt", content=b"\0\xff"
    )
    reviewing.decide(cast, reviewing.sign(cast, review), "continue")
    amended = one_arm(("[10, 20, 40]", "[10, 20, 44]"), more=scenario).encode()
    amend_protocol(member=cast.member(), protocol=amended, seen=1, reason="More were lost.")


def _allocated():
    from tests.protocols import alternating, as_csv
    from tests.server.sites import enrol, trial_of
    from trialmon.alerts.concerns import acknowledge, unacknowledged
    from trialmon.enrolment.actions import break_code

    cast = trial_of(arms=3, looks="at = [30, 60]", more=DROP)
    cast.upload(as_csv(alternating(zorblat="1111111000", quenmid="0" * 10, vexilon="1111110000")))
    for number in range(4):
        enrol(cast, f"P{number}")
    break_code(member=cast.member("site"), participant="P0", reason="Simulated.")
    acknowledge(member=cast.member(), concern=unacknowledged(cast.member())[0])


def _other_kinds_of_data():
    from tests.protocols import as_csv, example, one_arm
    from tests.server.cast import Cast
    from trialmon.ledger.actions import enter_totals
    from trialmon.ledger.uploads import upload
    from trialmon.safety.actions import upload_log
    from trialmon_analyses.monitoring.tallies import Tally

    day = date(2026, 1, 5)
    totals = Tally(day, "response", "treated", {"yes": 4, "no": 6, "pending": 1, "lost": 0})
    enter_totals(member=Cast.of(one_arm(trial='entry = "totals"')).member(), tallies=[totals])

    arms = ["new", "standard"]
    rows = [(f"S{n}", arms[n % 2], day + timedelta(n), 7 * n + 3, n % 3 > 0) for n in range(18)]
    Cast.of(SURVIVAL).upload(as_csv(rows, "participant,arm,enrolled,days,died"), replay=True)

    safety = Cast.of(example("safety"))
    listed = as_csv([(f"A{n}", arms[n % 2]) for n in range(24)], "participant,arm")
    upload(member=safety.member(), data=listed, kind="list")
    safety.upload(
        as_csv([(f"A{n}", day, n % 2) for n in range(24)], "participant,enrolled,response")
    )
    events = as_csv([("A1", "Rash", 3, "yes", day)], "participant,term,grade,serious,date")
    upload_log(member=safety.member(), data=events)


def _accounts():
    from tests.server.accounts import give_second_factor
    from tests.server.receivers import hook
    from trialmon.access.models import User
    from trialmon.api.tokens import make_token
    from trialmon.trials.models import Member

    statistician = User.objects.get(email="statistician@example.org")
    statistician.set_password(PASSWORD)
    statistician.save()
    make_token(user=statistician, name="Simulated", days=1)
    give_second_factor(User.objects.get(email="chair@example.org"))
    hook(Member.objects.filter(role="sponsor").first(), "https://hooks.invalid/simulated")


def main(file):
    with TemporaryDirectory() as folder:
        os.environ["TRIALMON_DATA"] = folder
        set_up()
        from django.core.management import call_command

        from trialmon.background.celery import app
        from trialmon.operations.backup import back_up

        app.loader.import_default_modules()
        for name, task in app.tasks.items():
            task.delay = (lambda *_: None) if name.startswith("trialmon.alerts.") else task
        call_command("migrate", verbosity=0)
        for part in (_reviewed, _allocated, _other_kinds_of_data, _accounts):
            part()
        back_up(file)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
