"""Who is told of a look, and in what words."""

from typing import Any

from django.dispatch import receiver

from trialmon.access.roles import UNBLINDED, Permission
from trialmon.alerts.concerns import raise_concern
from trialmon.alerts.raising import Message, alert
from trialmon.trials.models import Member, Trial
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.monitoring.advice import advice, headline
from trialmon_analyses.phrasing import counted

from .models import Look
from .starting import look_started

#: The same for every look and every signal, since email is not private.
READY = Message("A look is ready", "A look is ready. Sign in to see what your role allows.")
HELD = Message("A look has been held", "A planned look has been held. Its results are closed.")
#: Those that someone in the closed circle must acknowledge.
TO_ACT_ON = {Signal.HARM, Signal.SUCCESS, Signal.FUTILITY, Signal.DROP, Signal.NOT_EVALUATED}


def _members(trial: Trial) -> list[Member]:
    return list(Member.objects.current().filter(trial=trial))


def look_awaits_lock(trial: Trial) -> None:
    message = Message("A look is due", "A look is due, and starts when you lock the data.")
    alert(Member.objects.who_can(trial, Permission.MANAGE), message, trial.get_absolute_url())


@receiver(look_started)
def tell_the_blinded(look: Look, **_: Any) -> None:
    """As a look starts, since how long it takes to compute depends on its results."""
    if look.kind != "planned" or look.supersedes_id:
        return
    trial = look.trial
    earlier = trial.looks.filter(kind="planned", supersedes=None, id__lt=look.id).order_by("id")
    before = earlier.values_list("index", "replay").last()
    # A replay is told once. So is a look that a rerun undid, and that is now held again.
    if before and (before[0] == look.index or (before[1] and look.replay)):
        return
    blinded = [each for each in _members(trial) if not each.can[Permission.SEE_RESULTS]]
    alert(blinded, HELD, trial.get_absolute_url())


def _concern(look: Look) -> set[tuple[int, str | None, str]]:
    """The harm rules that fired or could not be evaluated."""
    reasons = (each for each in look.conclusion.reasons if each.signal == "harm")
    return {(each.rule, each.arm, each.outcome) for each in reasons if each.outcome != "not_met"}


def _is_news(check: Look) -> bool:
    """A harm rule that goes on firing is announced once, not at every new outcome."""
    earlier = check.trial.looks.filter(id__lt=check.id, supersedes=None).exclude(finished_at=None)
    # Rules go by their numbers, which an amendment may change.
    before = earlier.filter(version=check.version_id, replay=False).order_by("id").last()
    return bool(_concern(check) - (_concern(before) if before else set()))


def _of_look(look: Look) -> Message:
    reasons = [each for each in look.conclusion.decisive if each.outcome != "not_met"]
    failures = [each.failure for each in look.findings if each.failure]
    text = " ".join([advice(look), *(each.sentence for each in reasons), *failures])
    return Message(
        f"{look}{' (run again)' * bool(look.supersedes_id)}: {headline(look)}", text, look.signal
    )


def _of_replay(looks: list[Look]) -> Message:
    told = next((each for each in looks if each.signal != Signal.CONTINUE), looks[-1])
    first = (
        "No look gave a signal."
        if told.signal == Signal.CONTINUE
        else f"{told} was the first to give a signal."
    )
    text = f"{first} {_of_look(told).text}"
    return Message(f"Replay of {counted(len(looks), 'look')}: {headline(told)}", text, told.signal)


def announce(look: Look) -> None:
    """To those who may see results, as the look finishes."""
    trial, original = look.trial, look.supersedes_id is None
    if look.kind == "harm_check" and original and not _is_news(look):
        return
    if look.follows_a_drop and look.signal == Signal.CONTINUE:
        return
    message, path = _of_look(look), look.get_absolute_url()
    if look.replay and original:
        replayed = trial.looks.filter(replay=True, supersedes=None)
        if replayed.filter(finished_at=None).exists():
            return
        message, path = _of_replay(list(replayed.order_by("id"))), trial.get_absolute_url()
    by_email = None if trial.protocol.results == "shared" else READY
    readers = Member.objects.who_can(trial, Permission.SEE_RESULTS)
    # A replay is of a finished trial, in which nobody can act any more.
    if look.signal in TO_ACT_ON and not look.replay:
        raise_concern(trial, message, path, of_harm=bool(_concern(look)), by_email=by_email)
        readers = [each for each in readers if each.role not in UNBLINDED]
    alert(readers, message, path, by_email=by_email)
