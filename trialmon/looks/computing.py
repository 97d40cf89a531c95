"""The workers' part: each analysis is computed once, and whichever ends last finishes the look."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from trialmon.background.celery import app
from trialmon.ledger.reading import Ledger
from trialmon.trials.history import log
from trialmon_analyses.deadline import plugin_seconds
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.conclusion import conclude
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.finding import failed, find
from trialmon_analyses.problems import Refusal

from . import announcing
from .cuts import cut_for
from .drops import drop_by_protocol
from .models import Look, Work
from .wording import headline

#: Sent with `look`, inside the transaction that finishes it.
look_finished = Signal()

MOST_ATTEMPTS = 2
#: Loading (twice), measuring and explaining each have the plugins' limit. Past all of them, the
#: plugin is stuck where Python cannot interrupt it, and Celery kills its process.
HARD_LIMIT_SECONDS = round(4 * plugin_seconds()) + 5


def _cut(work: Work) -> Cut:
    """The frozen totals are enough for most plugins, and spare them reading the ledger."""
    look = work.look
    with suppress(Refusal):
        if bind(look.protocol, work.analysis).plugin.needs == "rows":
            return replace(look.cut, rows=cut_for(look, Ledger(look.trial)).rows)
    return look.cut


@app.task(time_limit=HARD_LIMIT_SECONDS)
def compute(work_id: int) -> None:
    now = timezone.now()
    free = Work.objects.filter(pk=work_id, done=False, leased_until__lte=now)
    work = free.select_related("look__version", "look__trial__version").first()
    until = now + timedelta(seconds=HARD_LIMIT_SECONDS + 1)
    if not work or not free.update(attempts=work.attempts + 1, leased_until=until):
        return
    look = work.look
    if work.attempts < MOST_ATTEMPTS:
        finding = find(look.protocol, work.analysis, _cut(work), look.place)
    else:
        finding = failed(
            look.protocol, work.analysis, "its process crashed or hung at each attempt"
        )
    Work.objects.filter(pk=work_id, done=False).update(
        done=True, finding=finding.model_dump(mode="json")
    )
    finish_look(look.pk)


@app.task
def finish_look(look_id: int) -> None:
    if Work.objects.filter(look=look_id, done=False).exists():
        return
    look = Look.objects.select_related("version", "trial__version").get(pk=look_id)
    conclusion = conclude(look.protocol, look.cut, look.place, look.findings)
    with transaction.atomic():
        # A trial's looks finish in turn, so that exactly one of them is the last of a replay.
        look.trial.hold()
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
