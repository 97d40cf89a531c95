from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from trialmon.access.identity import signed_in
from trialmon.access.roles import Permission
from trialmon.alerts.inbox import alerts_of, log_signals_shown
from trialmon.looks.calendar import calendar_for
from trialmon.looks.gate import held_looks, is_busy, latest_signals, progress_for
from trialmon.looks.models import Look
from trialmon.planning.panel import panel_is_busy
from trialmon.trials.models import Member
from trialmon.trials.pages import page, trial_page
from trialmon_analyses.monitoring import Signal

from .errands import errands_found, errands_of
from .results import results_for
from .track import share_done, track

ALERTS_AT_HOME = 6


@dataclass(frozen=True)
class Card:
    member: Member
    percent: float
    summary: str
    latest: Look | None


def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    members = list(Member.objects.open_to(user).select_related("trial__watch").order_by("-id"))
    shut = Member.objects.current().filter(user=user).exclude(pk__in=[each.pk for each in members])
    latest = latest_signals(members)
    cards = [
        Card(each, *share_done(each.trial, progress_for(each)), latest.get(each.trial_id))
        for each in members
    ]
    # A look that says to continue needs nobody. Its card and the list of alerts tell of it.
    unread = alerts_of(user).filter(read_at=None).exclude(signal=Signal.CONTINUE)[:ALERTS_AT_HOME]
    log_signals_shown(unread)
    to_do = errands_of(members, latest)
    to_acknowledge = [each for each in unread if each.can_be_acknowledged]
    told = {each.path for each in to_do}
    news = [each for each in unread if each not in to_acknowledge and each.path not in told]
    context = {"cards": cards, "to_do": to_do, "to_acknowledge": to_acknowledge, "news": news}
    return render(request, "dashboard/home.html", context | {"shut": shut})


@trial_page()
def dashboard(request: HttpRequest, member: Member) -> HttpResponse:
    # Asked first: if the work ends while this page is built, the page must still refresh.
    context: dict[str, object] = {"busy": is_busy(member) or panel_is_busy(member)}
    progress = progress_for(member)
    context |= {"progress": progress, "track": track(member, progress)}
    context["errands"] = errands_found([member])
    context["calendar"] = calendar_for(member)
    if member.can[Permission.SEE_RESULTS]:
        context["results"] = results_for(member)
    else:
        context["held"] = sorted(held_looks(member.trial).items())
    return page(request, member, "dashboard/dashboard.html", **context)
