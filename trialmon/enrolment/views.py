from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from trialmon.access.roles import Permission
from trialmon.ledger.actions import refuse_if_closed_to_enrolment
from trialmon.ledger.participants import key_of, visible_to
from trialmon.looks import drops
from trialmon.trials.models import Member, Trial
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_on, typed
from trialmon_analyses.problems import Refusal

from . import actions
from .forms import CodeBreakForm, DropForm, RandomiseForm
from .models import CodeBreak, Desk, Verification
from .tasks import request_verification
from .treatments import to_dispense, treatments

PER_PAGE = 50


def _to_treatment(member: Member, participant: str) -> HttpResponse:
    path = reverse("treatment", args=[member.trial.public_id])
    return redirect(f"{path}?{urlencode({'id': participant})}")


def _why_closed(trial: Trial) -> str:
    desk = Desk.objects.filter(trial=trial).first()
    try:
        refuse_if_closed_to_enrolment(trial, enrolled=sum(desk.enrolled) if desk else None)
    except Refusal as refusal:
        return str(refusal)
    return ""


@trial_page(Permission.RANDOMISE)
def enrol(request: HttpRequest, member: Member) -> HttpResponse:
    form = bound(RandomiseForm, request, member=member)
    if form.is_valid():
        with refusals_on(form):
            done = actions.randomise(member=member, **form.facts)
            if done.again:
                told = f"{done.participant} was already enrolled. This is the same assignment."
                messages.info(request, told)
            return _to_treatment(member, done.participant)
    return page(
        request, member, "enrolment/enrol.html", form=form, closed=_why_closed(member.trial)
    )


@trial_page(Permission.RANDOMISE)
def treatment(request: HttpRequest, member: Member) -> HttpResponse:
    row = get_object_or_404(visible_to(member), key=key_of(typed(request.GET, "id")))
    form = bound(CodeBreakForm, request)
    if form.is_valid():
        with refusals_on(form):
            actions.break_code(member=member, participant=row.participant, **form.cleaned_data)
            return _to_treatment(member, row.participant)
    [person] = treatments(member, [row])
    return page(request, member, "enrolment/treatment.html", person=person, form=form)


@trial_page(Permission.DISPENSE)
def pharmacy(request: HttpRequest, member: Member) -> HttpResponse:
    text = typed(request.GET, "q")
    rows = Paginator(to_dispense(member, text), PER_PAGE).get_page(request.GET.get("page"))
    people = treatments(member, rows)
    return page(request, member, "enrolment/pharmacy.html", rows=rows, people=people, text=text)


@trial_page(Permission.SEE_ALLOCATION)
def allocation(request: HttpRequest, member: Member) -> HttpResponse:
    trial = member.trial
    look, advised = drops.open_advice(trial)
    initial = {"arm": advised[0]} if len(advised) == 1 else {}
    form = bound(DropForm, request, arms=advised, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            dropped = drops.drop_arm(member=member, **form.cleaned_data)
            messages.success(request, f"{dropped} is dropped, and gets no more participants.")
            return back_to("allocation", member)
    by_arm = {each.arm: each for each in trial.drops.select_related("by__user", "look__version")}
    context = {
        "form": form,
        "look": look,
        "advised": advised,
        "arms": [(arm, by_arm.get(arm)) for arm in trial.protocol.arms],
        "assignments": Desk.objects.filter(trial=trial)
        .values_list("assignments", flat=True)
        .first(),
        "verification": Verification.objects.filter(by__trial=trial).order_by("id").last(),
        "breaks": CodeBreak.objects.filter(trial=trial).select_related("by__user").order_by("-id"),
    }
    return page(request, member, "enrolment/allocation.html", **context)


@require_POST
@trial_page(Permission.SEE_ALLOCATION)
def verify(request: HttpRequest, member: Member) -> HttpResponse:
    request_verification(member=member)
    return back_to("allocation", member)
