"""Dropping one arm of many: on a look's advice, by the statistician or by the protocol."""

from django.db import transaction
from django.db.models import F

from trialmon.access.roles import Permission
from trialmon.trials.history import given_reason, log
from trialmon.trials.models import Member, Trial
from trialmon_analyses.problems import Refusal

from .cuts import active_arms
from .models import Drop, Look, Looks, Watch
from .starting import set_to_work, start, successor


def dropped_arms(trial: Trial) -> list[str]:
    return list(trial.drops.order_by("id").values_list("arm", flat=True))


def open_advice(trial: Trial) -> tuple[Look | None, list[str]]:
    """The latest planned look, and the arms that it advises dropping and that are still in."""
    held = trial.looks.filter(kind="planned", superseded_by__finished_at=None)
    look = held.exclude(finished_at=None).order_by("index", "id").last()
    dropped = dropped_arms(trial)
    return look, [arm for arm in (look.arms_with("drop") if look else ()) if arm not in dropped]


def _hold(trial: Trial) -> None:
    """Waits for enrolment, and voids any check under way, whose looks would miss the drop."""
    trial.hold()
    Watch.objects.filter(trial=trial).update(turn=F("turn") + 1)


def _leaves_an_arm(trial: Trial, arm: str) -> bool:
    """A look that started before an earlier drop may advise dropping the last arm on trial."""
    return bool(set(trial.protocol.compared_arms) - {arm, *dropped_arms(trial)})


def _drop(trial: Trial, look: Look, arm: str, by: Member | None = None, reason: str = "") -> Drop:
    drop = trial.drops.create(arm=arm, look=look, batch=trial.batches, by=by, reason=reason)
    log(by or trial, f"Dropped {arm}, after {str(look).lower()}.", reason, closed=True, rows=[drop])
    return drop


@transaction.atomic
def drop_arm(*, member: Member, arm: str, reason: str) -> Drop:
    member.require(Permission.MANAGE)
    trial, reason = member.trial, given_reason(reason, "for dropping the arm")
    _hold(trial)
    look, advised = open_advice(trial)
    if not look or arm not in advised:
        raise Refusal(f"The latest look does not advise dropping {arm}, or it is already dropped.")
    if not _leaves_an_arm(trial, arm):
        raise Refusal(f"{arm} is the last arm on trial. Stop the trial instead.")
    drop = _drop(trial, look, arm, member, reason)
    if advised == [arm] and not _later_than(look).exists():
        _judge_again(look)
    return drop


def _later_than(look: Look) -> Looks:
    return look.trial.looks.filter(kind="planned", index__gt=look.index)


def _judge_again(look: Look) -> None:
    """As a design does: among the arms that are left, another may lose, or the last may win."""
    trial = look.trial
    if not look.replay and not trial.looks.filter(supersedes=look).exists():
        start([successor(look, dropped=dropped_arms(trial))])


def drop_by_protocol(look: Look) -> None:
    """In the transaction that finishes a look. A replay, or a corrected look, only advises."""
    arms = look.conclusion.automatic_drops
    if not arms or look.replay or (look.supersedes_id and not look.follows_a_drop):
        return
    trial = look.trial
    _hold(trial)
    for arm in arms:
        if arm not in dropped_arms(trial) and _leaves_an_arm(trial, arm):
            _drop(trial, look, arm)
    overtaken = _later_than(look).exclude(finished_at=None).exists()
    if set(look.conclusion.drops) <= set(dropped_arms(trial)) and not overtaken:
        _judge_again(look)


def _takes_its_turn(look: Look) -> bool:
    """Whether an earlier look may yet drop an arm from this one, however late the workers are."""
    first_run = look.kind == "planned" and not look.replay and not look.supersedes_id
    return first_run and any(rule.automatic for rule in look.protocol.rules)


def must_wait(look: Look) -> bool:
    earlier = look.trial.looks.filter(kind="planned", index__lt=look.index, finished_at=None)
    return _takes_its_turn(look) and earlier.exists()


def next_in_turn(look: Look) -> Look | None:
    """The look that may have been waiting for this one to finish."""
    later = _later_than(look).filter(finished_at=None).light().order_by("index").first()
    return later if later and _takes_its_turn(later) else None


def restart_if_it_missed_a_drop(look: Look) -> bool:
    """Under the trial's lock, in place of finishing it. Its totals stay as they were frozen."""
    if not _takes_its_turn(look):
        return False
    automatic = look.trial.drops.filter(by=None, look__index__lt=look.index).order_by("id")
    if not (missed := [each.arm for each in automatic if each.arm not in look.dropped]):
        return False
    dropped = [*look.dropped, *missed]
    cut = look.stored_cut | {"active": active_arms(look.protocol, dropped)}
    # Another worker may have restarted it since it was read.
    as_read = Look.objects.filter(pk=look.pk, finished_at=None, dropped=look.dropped)
    if as_read.update(dropped=dropped, stored_cut=cut):
        look.works.all().delete()
        set_to_work(look)
    return True
