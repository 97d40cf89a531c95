from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_as_messages, refusals_on, typed
from trialmon_analyses.problems import Refusal

from . import actions, listing
from .batches import Proposal
from .forms import (
    CorrectionForm,
    EnrolmentForm,
    OutcomeForm,
    TotalsForm,
)
from .models import TotalsEntry
from .participants import key_of, visible_to

PER_PAGE = 50


def _tell(request: HttpRequest, proposal: Proposal) -> None:
    stored = "Recorded." if proposal.rows else "The ledger is unchanged."
    messages.success(request, f"{stored} {proposal.summary}")


def _to_participant(member: Member, participant: str) -> HttpResponse:
    path = reverse("participant", args=[member.trial.public_id])
    return redirect(f"{path}?{urlencode({'id': participant})}")


@trial_page(Permission.SEE_PARTICIPANTS)
def participants(request: HttpRequest, member: Member) -> HttpResponse:
    text, pending_only = typed(request.GET, "q"), "pending" in request.GET
    found = listing.search(member, text, pending_only=pending_only)
    rows = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    people = listing.listed(member, rows)
    context = {"rows": rows, "people": people, "text": text, "pending_only": pending_only}
    return page(request, member, "ledger/participants.html", **context)


@require_POST
@trial_page(Permission.RECORD_OUTCOMES)
def quick_outcome(request: HttpRequest, member: Member) -> HttpResponse:
    """One click in the list. It returns to the list as it was filtered."""
    who, name = (
        typed(request.POST, "participant"),
        request.POST.get("endpoint", ""),
    )
    if not (endpoint := member.trial.protocol.endpoints.get(name)):
        raise Http404
    form = OutcomeForm(request.POST, endpoint=endpoint)
    with refusals_as_messages(request):
        if not form.is_valid():
            raise Refusal("That is not an outcome of this endpoint.")
        actions.record_outcome(member=member, participant=who, endpoint=name, **form.facts)
        messages.success(request, f"Recorded {name} for {who}: {form.cleaned_data['outcome']}.")
    return redirect(
        f"{reverse('participants', args=[member.trial.public_id])}?{request.GET.urlencode()}"
    )


@trial_page(Permission.RECORD_ARMS)
def enrol(request: HttpRequest, member: Member) -> HttpResponse:
    today = member.trial.protocol.today()
    form = bound(EnrolmentForm, request, member=member, initial={"day": today})
    if form.is_valid():
        with refusals_on(form):
            _tell(request, actions.enrol(member=member, **form.cleaned_data))
            return _to_participant(member, form.cleaned_data["participant"])
    return page(request, member, "ledger/enrol.html", form=form)


@trial_page(Permission.SEE_PARTICIPANTS)
def participant(request: HttpRequest, member: Member) -> HttpResponse:
    row = get_object_or_404(visible_to(member), key=key_of(typed(request.GET, "id")))
    [person] = listing.listed(member, [row])
    outcome_forms = {}
    for index, (name, endpoint) in enumerate(member.trial.protocol.entered.items()):
        about = {"endpoint": endpoint, "recorded": person.outcomes[name].row, "enrolled": row.date}
        outcome_forms[name] = form = bound(OutcomeForm, request, f"o{index}", **about)
        if form.is_valid():
            with refusals_on(form):
                facts = {"participant": row.participant, "endpoint": name, **form.facts}
                _tell(request, actions.record_outcome(member=member, **facts))
                return _to_participant(member, row.participant)
    correction = None
    if member.can[Permission.CORRECT_ENROLMENT]:
        current = {"arm": row.arm, "site": row.site, "day": row.date, "in_error": row.in_error}
        correction = bound(CorrectionForm, request, prefix="e", member=member, initial=current)
        if correction.is_valid():
            with refusals_on(correction):
                given = {"participant": row.participant, **correction.cleaned_data}
                _tell(request, actions.correct_enrolment(member=member, **given))
                return _to_participant(member, row.participant)
    context = {"person": person, "outcome_forms": outcome_forms, "correction": correction}
    return page(
        request, member, "ledger/participant.html", steps=listing.steps(member, row), **context
    )


@trial_page(Permission.ENTER_TOTALS)
def totals(request: HttpRequest, member: Member) -> HttpResponse:
    protocol = member.trial.protocol
    form = bound(TotalsForm, request, protocol=protocol, initial={"day": protocol.today()})
    if form.is_valid():
        with refusals_on(form):
            reason = form.cleaned_data["reason"]
            _tell(request, actions.enter_totals(member=member, tallies=form.tallies, reason=reason))
            return back_to("totals", member)
    entries = TotalsEntry.objects.current(member.trial).order_by("-date", "endpoint", "arm")
    entries = entries.select_related("trial__version")
    rows = Paginator(entries, PER_PAGE).get_page(request.GET.get("page"))
    return page(request, member, "ledger/totals.html", form=form, rows=rows)
