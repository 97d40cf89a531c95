from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_GET

from trialmon.access.roles import Permission
from trialmon.alerts.inbox import mark_read
from trialmon.looks.gate import looks_for
from trialmon.looks.models import Look
from trialmon.reports.views import as_pdf
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_on
from trialmon_analyses.monitoring import Signal

from . import deciding, reviewing
from .forms import CommentForm, DecisionForm, MinutesForm, ReleaseForm, SignForm, WithdrawForm
from .gate import outcome_of, recommendations_in, reviews_for
from .models import Minutes, Recommendation, Review
from .reading import reading_of
from .report import report_for


def _to_release(member: Member) -> list[Look]:
    """The latest look, and the latest harm signal, unless the committee has had them."""
    finished = looks_for(member).filter(superseded_by=None).exclude(finished_at=None)
    latest = [finished.filter(signal=Signal.HARM), finished.exclude(kind="harm_check")]
    had = set(reviews_for(member).filter(withdrawal=None).values_list("look", flat=True))
    looks = dict.fromkeys(each.last() for each in latest)
    return [look for look in looks if look and look.pk not in had]


@trial_page()
def reviews(request: HttpRequest, member: Member) -> HttpResponse:
    mark_read(member, request.path)
    outcomes = []
    for signed in recommendations_in(member.trial):
        outcome, form = outcome_of(member, signed), None
        if member.can[Permission.DECIDE]:
            form = bound(DecisionForm, request, prefix=str(outcome.id))
            if form.is_valid():
                with refusals_on(form):
                    deciding.decide(
                        member=member, recommendation_id=outcome.id, **form.cleaned_data
                    )
                    told = f"Your decision is recorded. The trial is {member.trial.state}."
                    messages.success(request, told)
                    return back_to("reviews", member)
            form.offer(member.trial)
        outcomes.append((outcome, form))
    context: dict[str, object] = {"outcomes": outcomes}
    if member.can[Permission.REVIEW]:
        everything = list(reviews_for(member))
        context["waiting"] = [each for each in everything if each.is_open]
        context["past"] = [each for each in everything if not each.is_open]
    if member.can[Permission.MANAGE]:
        context["to_release"] = _to_release(member)
    return page(request, member, "committee/reviews.html", **context)


@trial_page(Permission.MANAGE)
def release(request: HttpRequest, member: Member, look_id: UUID) -> HttpResponse:
    look = get_object_or_404(looks_for(member).exclude(finished_at=None), public_id=look_id)
    form = bound(ReleaseForm, request, look=look)
    if form.is_valid():
        with refusals_on(form):
            released = reviewing.release(member=member, look=look, **form.cleaned_data)
            messages.success(request, "The look is released, and the committee has been told.")
            return redirect(released)
    context = {
        "waiting": next(filter(lambda each: each.is_open, look.reviews.all()), None),
        "has_a_chair": bool(Member.objects.who_can(member.trial, Permission.RECOMMEND)),
    }
    return page(request, member, "committee/release.html", look=look, form=form, **context)


def _review(member: Member, review_id: UUID) -> Review:
    return get_object_or_404(reviews_for(member), public_id=review_id)


def _ends_signed(request: HttpRequest, member: Member, review: Review, form: SignForm) -> bool:
    member.require(Permission.RECOMMEND)
    if form.is_valid():
        with refusals_on(form):
            said = {name: form.cleaned_data[name] for name in SignForm.OWN}
            deciding.sign(member=member, review=review, **said)
            messages.success(request, "The recommendation is signed, and the sponsor has it.")
            return True
    # A second click is refused, as the first has used up the second factor's code.
    if signed := Recommendation.objects.filter(review=review).first():
        messages.info(request, f"The recommendation to {signed} was already signed, and stands.")
    return signed is not None


@trial_page(Permission.REVIEW)
def review(request: HttpRequest, member: Member, review_id: UUID) -> HttpResponse:
    found = _review(member, review_id)
    mark_read(member, request.path)
    commenting = bound(CommentForm, request, "comment")
    if commenting.is_valid():
        with refusals_on(commenting):
            reviewing.comment(member=member, review=found, **commenting.cleaned_data)
            return redirect(f"{found.get_absolute_url()}#discussion")
    signing = bound(SignForm, request, "sign", asked_by=request, reading=reading_of(member, found))
    if signing.is_bound and _ends_signed(request, member, found, signing):
        return redirect(f"{found.get_absolute_url()}#content")
    attaching = bound(MinutesForm, request, "minutes")
    if attaching.is_valid():
        with refusals_on(attaching):
            file = attaching.cleaned_data["file"]
            content = file.read(reviewing.MAX_MINUTES_MB * 1_000_000 + 1)
            reviewing.attach_minutes(member=member, review=found, name=file.name, content=content)
            return redirect(f"{found.get_absolute_url()}#minutes")
    withdrawing = bound(WithdrawForm, request, "withdraw")
    if withdrawing.is_valid():
        with refusals_on(withdrawing):
            reviewing.withdraw(member=member, review=found, **withdrawing.cleaned_data)
            return redirect(f"{found.get_absolute_url()}#content")
    signed = getattr(found, "recommendation", None)
    signing.offer()
    return page(
        request,
        member,
        "committee/review.html",
        review=found,
        report=report_for(member, found),
        cautions=signing.reading.cautions,
        outcome=signed and outcome_of(member, signed),
        commenting=commenting,
        signing=signing,
        attaching=attaching,
        withdrawing=withdrawing,
    )


@require_GET
@trial_page(Permission.REVIEW)
def review_pdf(request: HttpRequest, member: Member, review_id: UUID) -> HttpResponse:
    return as_pdf(report_for(member, _review(member, review_id)))


@require_GET
@trial_page(Permission.REVIEW)
def minutes(request: HttpRequest, member: Member, minutes_id: UUID) -> HttpResponse:
    found = get_object_or_404(Minutes, trial=member.trial, public_id=minutes_id)
    return reviewing.download_minutes(member=member, minutes=found).response()
