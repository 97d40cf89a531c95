"""The workers' part: a run's pieces are leased, computed, and stored in turn."""

import logging
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from trialmon.background.celery import app, enqueue
from trialmon.background.leases import MOST_ATTEMPTS, Lease, lease, missable
from trialmon.trials.models import Member, ProtocolVersion
from trialmon_analyses.phrasing import listed
from trialmon_analyses.problems import Refusal

from .models import Piece, Run
from .steps import Outcome, work_of
from .supervision import Interrupted, Stuck, naming_plugins, plugin_at_fault, supervised

log = logging.getLogger(__name__)

#: A run has this many pieces in the queue at most, so that a long one lets others through.
MOST_QUEUED = 8
TOO_LARGE = "This design needs more memory than a worker may have (TRIALMON_PLUGIN_MEGABYTES)."
SOFTWARE = metadata.version("trialmon")


def begin(
    version: ProtocolVersion, kind: Run.Kind, options: dict[str, Any], by: Member | None = None
) -> Run:
    """For use inside a transaction, as is `end`."""
    run = version.runs.create(kind=kind, options=options, software=SOFTWARE, started_by=by)
    run.pieces.create(step=Piece.Step.FIRST)
    _queue_more(run)
    return run


def end(run: Run, state: Run.State, **fields: Any) -> bool:
    """False if it had ended already. A worker on one of its pieces stops at its next heartbeat."""
    ended = Run.objects.running().filter(pk=run.pk).update(state=state, **fields)
    run.pieces.all().delete()
    return bool(ended)


def _queue_more(run: Run) -> None:
    to_do = run.pieces.filter(done=False)
    room = MOST_QUEUED - to_do.exclude(queued_at=None).count()
    ids = list(to_do.filter(queued_at=None).order_by("id").values_list("id", flat=True)[:room])
    to_do.filter(pk__in=ids).update(queued_at=timezone.now())
    for piece_id in ids:
        enqueue(compute, piece_id)


@dataclass
class _Heartbeat:
    piece: Piece
    progress: tuple[float, str] | None = None

    def note(self, share: float, doing: str) -> None:
        self.progress = share, doing

    def __call__(self) -> None:
        with missable():
            if not _to_do(self.piece.pk).exists():
                raise Interrupted
            if self.progress:
                share, doing = self.progress
                Run.objects.filter(pk=self.piece.run_id).update(share_done=share, doing=doing)


def _to_do(piece_id: int) -> QuerySet[Piece]:
    return Piece.objects.filter(pk=piece_id, done=False)


@app.task
def compute(piece_id: int) -> None:
    if leased := lease(_to_do(piece_id).select_related("run__version").defer("run__result")):
        with leased.excusing_the_database(), leased.renewed():
            _work_on(leased)


def _work_on(leased: Lease[Piece]) -> None:
    piece = leased.row
    try:
        outcome = _outcome(leased)
    except Interrupted:
        return
    except Refusal as refusal:
        problems = naming_plugins(piece.run.version.protocol, refusal)
        with transaction.atomic():
            end(piece.run, Run.State.FAILED, problems=problems)
    else:
        _store(piece, outcome)


def _outcome(leased: Lease[Piece]) -> Outcome:
    piece = leased.row
    protocol, heartbeat = piece.run.version.protocol, _Heartbeat(piece)
    if leased.is_hopeless:
        choices = [each.plugin for each in protocol.analyses.values()]
        plugins = listed(f'"{name}"' for name in sorted({*choices, protocol.allocation.plugin}))
        raise Refusal(
            f"The worker crashed or hung at each of {MOST_ATTEMPTS} attempts. It may have run out"
            f" of memory, or the fault may be in one of the protocol's plugins: {plugins}."
        )
    work = work_of(piece, heartbeat.note)
    try:
        with supervised(heartbeat):
            return work()
    except Stuck as stuck:
        raise Refusal(*stuck.args) from None
    except Refusal:
        raise
    except MemoryError as error:
        raise Refusal(plugin_at_fault(error) or TOO_LARGE) from None
    except Exception as error:
        if not (problem := plugin_at_fault(error)):
            log.exception("Run %s failed.", piece.run.public_id)
        raise Refusal(problem or "trialmon met an error. The server's log has it.") from error


@transaction.atomic
def _store(piece: Piece, outcome: Outcome) -> None:
    # A run's pieces are stored in turn, so that exactly one of them is the last.
    row = Run.objects.running().filter(pk=piece.run_id)
    run = row.select_for_update(no_key=True).defer("result").first()
    if not run or not _to_do(piece.pk).update(done=True, sums=outcome.sums):
        return
    if outcome.result:
        row.update(result=outcome.result.model_dump(mode="json"))
        if not outcome.chunks:
            end(run, Run.State.DONE)
            return
    Piece.objects.bulk_create(
        Piece(run=run, step=Piece.Step.CHUNK, scenario=scenario, chunk=chunk)
        for scenario, chunks in outcome.chunks.items()
        for chunk in range(chunks)
    )
    left, chunks = run.pieces.filter(done=False).count(), run.pieces.count() - 1
    doing = f"Simulating {run.options['trials']:,} trials for each scenario"
    row.update(share_done=1 - left / chunks, doing=doing)
    if not left:
        run.pieces.create(step=Piece.Step.COMBINE)
    _queue_more(run)
