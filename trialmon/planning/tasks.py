"""What sets the workers going, besides people: a finished look, and the sweeper."""

from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from trialmon.background.celery import enqueue
from trialmon.background.sweeper import swept
from trialmon.looks.computing import look_finished
from trialmon.looks.models import Look
from trialmon.looks.tasks import PATIENCE

from .computing import begin, compute
from .models import Piece, Run


@receiver(look_finished)
def set_against_the_design(look: Look, **_: Any) -> None:
    looks = look.trial.looks.exclude(kind="harm_check")
    # Of a replay's many looks, only the last to finish starts a run.
    if look.kind == "harm_check" or looks.filter(finished_at=None).exists():
        return
    earlier = look.version.runs.filter(kind=Run.Kind.LIVE)
    # Locked before their pieces, which is the order that a worker takes them in.
    list(earlier.select_for_update().values_list("id"))
    earlier.delete()
    standing = looks.standing().in_order().values_list("id", flat=True)
    begin(look.version, Run.Kind.LIVE, {"looks": list(standing)})


@swept
def resume_lost_pieces() -> None:
    now = timezone.now()
    lost = Piece.objects.filter(done=False, leased_until__lte=now, queued_at__lt=now - PATIENCE)
    for piece_id in lost.order_by("id").values_list("id", flat=True)[:200]:
        Piece.objects.filter(pk=piece_id).update(queued_at=now)
        enqueue(compute, piece_id)
