"""The workers' part: each analysis is computed once, and whichever ends last finishes the look."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from trialmon.background.celery import app, enqueue
from trialmon.background.isolation import Crashed, Killed, isolated
from trialmon.background.leases import MOST_ATTEMPTS, RENEWAL_SECONDS, Lease, lease
from trialmon.ledger.reading import Ledger
from trialmon.trials.history import log
from trialmon_analyses.deadline import plugin_seconds
from trialmon_analyses.monitoring.advice import headline
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.conclusion import conclude
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.finding import Finding, failed, find
from trialmon_analyses.problems import Refusal

from . import announcing
from .cuts import cut_for
from .drops import drop_by_protocol, must_wait, next_in_turn, restart_if_it_missed_a_drop
from .models import Look, Work

#: Sent with `look`, inside the transaction that finishes it.
look_finished = Signal()

#: Measuring and explaining each have the plugins' limit. Past both, the plugin is stuck where
#: Python cannot interrupt it, and its process is killed.
STUCK_SECONDS = 2 * plugin_seconds() + 5
#: The worker itself loads the plugin, twice, and reads the ledger. Past this, Celery kills it.
HARD_LIMIT_SECONDS = round(2 * STUCK_SECONDS) + 120


def _cut(work: Work) -> Cut:
    """The frozen totals are enough for most plugins, and spare them reading the ledger."""
    look = work.look
    with suppress(Refusal):
        if bind(look.protocol, work.analysis).plugin.needs == "rows":
            return replace(look.cut, rows=cut_for(look, Ledger(look.trial)).rows)
    return look.cut


def _finding(leased: Lease[Work]) -> Finding:
    work, look = leased.row, leased.row.look
    if leased.is_hopeless:
        why = f"its worker was lost at each of {MOST_ATTEMPTS} attempts"
        return failed(look.protocol, work.analysis, why)
    analyse = partial(find, look.protocol, work.analysis, _cut(work), look.place)
    try:
        return isolated(analyse, STUCK_SECONDS, leased.renew, RENEWAL_SECONDS)
    except Crashed as crash:
        return failed(look.protocol, work.analysis, str(crash))


@app.task(time_limit=HARD_LIMIT_SECONDS)
def compute(work_id: int) -> None:
    to_do = Work.objects.filter(pk=work_id, done=False)
    if not (leased := lease(to_do.select_related("look__version", "look__trial__version"))):
        return
    try:
        with leased.excusing_the_database():
            to_do.update(done=True, finding=_finding(leased).model_dump(mode="json"))
    except Killed:
        leased.give_up()
    else:
        finish_look(leased.row.look_id)


@app.task
def finish_look(look_id: int) -> None:
    # Read before its work, so that a restart in between leaves it out of date and not empty.
    look = Look.objects.select_related("version", "trial__version").get(pk=look_id)
    if look.finished_at or look.works.filter(done=False).exists() or must_wait(look):
        return
    conclusion = conclude(look.protocol, look.cut, look.place, look.findings)
    with transaction.atomic():
        # A trial's looks finish in turn, so that exactly one of them is the last of a replay.
        look.trial.hold()
        if restart_if_it_missed_a_drop(look):
            return
        finished = Look.objects.filter(pk=look_id, finished_at=None).update(
            finished_at=timezone.now(),
            signal=conclusion.signal,
            stored_conclusion=conclusion.model_dump(mode="json"),
            metrics={name: value for each in look.findings for name, value in each.values.items()},
        )
        if finished:
            look.refresh_from_db(fields=["finished_at", "signal", "stored_conclusion", "metrics"])
            if Look.objects.filter(Look.needs_seal, pk=look_id).exists():
                rows = [look, *look.works.only("look")]
                log(look.trial, f"{look}: {headline(look)}.", closed=True, rows=rows)
            drop_by_protocol(look)
            announcing.announce(look)
            look_finished.send(Look, look=look)
            if waiting := next_in_turn(look):
                enqueue(finish_look, waiting.pk)
