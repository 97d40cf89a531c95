"""Signals that must be acknowledged, and what happens while nobody does. All of it is closed."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from trialmon.access.roles import UNBLINDED, Permission, Role
from trialmon.trials.history import log
from trialmon.trials.models import Member, Trial
from trialmon_analyses.problems import Refusal

from .models import Acknowledgement, Concern
from .raising import WAITING, Message, alert

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
#: The wait before each reminder. The last is repeated.
WAITS_ON_HARM = (HOUR, HOUR, 2 * HOUR, 4 * HOUR)
WAITS = (DAY, 2 * DAY, 4 * DAY, 7 * DAY)
#: So many reminders of harm go to the statisticians, and the rest to the whole circle.
BEFORE_ESCALATION = 2


def circle(trial: Trial) -> QuerySet[Member]:
    """Sharing a trial's results does not widen it."""
    return Member.objects.current().filter(trial=trial, role__in=UNBLINDED)


def _book_reminder(concern: Concern) -> None:
    """From now, so that a server that was down sends one reminder and not all that it missed."""
    waits = WAITS_ON_HARM if concern.of_harm else WAITS
    concern.remind_at = timezone.now() + waits[min(concern.reminders, len(waits) - 1)]
    concern.save()


def raise_concern(
    trial: Trial, message: Message, path: str, *, of_harm: bool, by_email: Message | None
) -> None:
    """Alert the closed circle, and go on until one of them acknowledges it."""
    concern = Concern(trial=trial, path=path, of_harm=of_harm, **vars(message))
    _book_reminder(concern)
    alert(circle(trial), message, path, by_email=by_email, concern=concern)


def unacknowledged(member: Member) -> list[Concern]:
    """Harm first, then the newest."""
    if not member.can[Permission.SEE_CLOSED_HISTORY]:
        return []
    waiting = member.trial.concerns.filter(remind_at__isnull=False)
    return list(waiting.order_by("-of_harm", "-id"))


@transaction.atomic
def acknowledge(*, member: Member, concern: Concern) -> None:
    """The first ends the reminders. Others may add theirs."""
    member.require(Permission.SEE_CLOSED_HISTORY)
    if concern.trial_id != member.trial_id:
        raise Refusal("This signal belongs to another trial.")
    member.trial.hold()
    row, is_new = Acknowledgement.objects.get_or_create(concern=concern, by=member)
    if is_new:
        Concern.objects.filter(pk=concern.pk).update(remind_at=None)
        concern.alerts.filter(member=member, read_at=None).update(read_at=row.at)
        log(member, f"Acknowledged “{concern}”.", concern.path, closed=True, rows=[row])


def remind_of_concerns() -> None:
    due = Concern.objects.filter(remind_at__lte=timezone.now())
    for concern in list(due.select_related("trial").order_by("-of_harm", "remind_at")[:20]):
        with transaction.atomic():
            concern.trial.hold()
            # It may have been acknowledged meanwhile, or taken by another sweeper.
            if due.filter(pk=concern.pk).exists():
                _remind(concern)


def _remind(concern: Concern) -> None:
    trial = concern.trial
    if trial.state == Trial.State.STOPPED and not concern.of_harm:
        Concern.objects.filter(pk=concern.pk).update(remind_at=None)
        return
    concern.reminders += 1
    _book_reminder(concern)
    escalated = concern.of_harm and concern.reminders > BEFORE_ESCALATION
    whom = circle(trial) if escalated else circle(trial).filter(role=Role.STATISTICIAN)
    headline = f"{'Escalated' if escalated else 'Reminder'}: {concern}"
    # It takes the place of their earlier alert, so that reminders do not bury the rest.
    concern.alerts.filter(member__in=whom).delete()
    message = Message(headline, concern.text, concern.signal)
    alert(whom, message, concern.path, by_email=WAITING, concern=concern)
    if escalated and concern.reminders == BEFORE_ESCALATION + 1:
        summary = f"Escalated “{concern}” to the whole closed circle, as nobody acknowledged it."
        log(trial, summary, concern.path, closed=True)
