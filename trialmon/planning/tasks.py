"""What sets the workers going, besides people: a finished look, and the sweeper."""

from typing import Any

from django.dispatch import receiver

from trialmon.background.leases import resend_lost
from trialmon.background.sweeper import swept
from trialmon.looks.computing import look_finished
from trialmon.looks.models import PARTIAL_KINDS, Look
from trialmon.trials.actions import protocol_amended
from trialmon.trials.models import Trial

from .computing import begin, compute
from .models import Piece, Run


@receiver(look_finished)
def set_against_the_design(look: Look, **_: Any) -> None:
    if look.kind not in PARTIAL_KINDS:
        # An amendment may have come since the look was read.
        renew_live_run(Trial.objects.select_related("version").get(pk=look.trial_id))


@receiver(protocol_amended)
def renew_live_run(trial: Trial, **_: Any) -> None:
    """It is of the version in force, whichever versions the looks were held under."""
    looks = trial.looks.exclude(kind__in=PARTIAL_KINDS)
    # Of a replay's many looks, only the last to finish starts a run.
    if not looks.exists() or looks.filter(finished_at=None).exists():
        return
    earlier = Run.objects.filter(version__in=trial.versions.all(), kind=Run.Kind.LIVE)
    # Locked before their pieces, which is the order that a worker takes them in.
    list(earlier.select_for_update().values_list("id"))
    earlier.delete()
    standing = looks.standing().in_order().values_list("id", flat=True)
    begin(trial.in_force, Run.Kind.LIVE, {"looks": list(standing)})


@swept
def resume_lost_pieces() -> None:
    resend_lost(Piece.objects.filter(done=False), compute)
