from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from trialmon.access.roles import Permission
from trialmon.alerts.inbox import alerts_of
from trialmon.looks.calendar import calendar_for
from trialmon.looks.drops import open_advice
from trialmon.looks.gate import held_looks, is_busy, latest_signals, progress_for
from trialmon.looks.models import Look
from trialmon.planning.panel import panel_is_busy
from trialmon.trials.models import Member
from trialmon.trials.pages import page, signed_in, trial_page
from trialmon_analyses.monitoring import Signal
from trialmon_analyses.phrasing import listed

from .results import results_for
from .track import share_done, track

ALERTS_AT_HOME = 6


@dataclass(frozen=True)
class Card:
    member: Member
    percent: float
    summary: str
    latest: Look | None
    #: What only this member can do to move the trial on.
    needs: str


def _card(member: Member, latest: Look | None) -> Card:
    progress, needs = progress_for(member), ""
    if member.can[Permission.MANAGE] and member.trial.is_draft:
        needs = "Read the protocol back and lock it."
    elif member.can[Permission.MANAGE] and progress.awaits_lock:
        needs = "A look is due, and waits for you to lock the data."
    elif member.can[Permission.MANAGE] and latest and latest.signal == Signal.DROP:
        arms = open_advice(member.trial)[1]
        needs = f"{latest} advises dropping {listed(arms)}." * bool(arms)
    return Card(member, *share_done(member.trial, progress), latest, needs)


def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    members = list(
        Member.objects.current().filter(user=user).select_related("trial__watch").order_by("-id")
    )
    latest = latest_signals(members)
    cards = [_card(member, latest.get(member.trial_id)) for member in members]
    # A look that says to continue needs nobody. Its card and the list of alerts tell of it.
    unread = alerts_of(user).filter(read_at=None).exclude(signal=Signal.CONTINUE)[:ALERTS_AT_HOME]
    context = {"cards": cards, "to_do": [card for card in cards if card.needs], "unread": unread}
    return render(request, "dashboard/home.html", context)


@trial_page()
def dashboard(request: HttpRequest, member: Member) -> HttpResponse:
    # Asked first: if the work ends while this page is built, the page must still refresh.
    context: dict[str, object] = {"busy": is_busy(member) or panel_is_busy(member)}
    progress = progress_for(member)
    context |= {"progress": progress, "track": track(member.trial, progress)}
    context["calendar"] = calendar_for(member)
    if member.can[Permission.SEE_RESULTS]:
        context["results"] = results_for(member)
    else:
        context["held"] = sorted(held_looks(member.trial).items())
    return page(request, member, "dashboard/dashboard.html", **context)
