from contextlib import suppress
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from trialmon.access.identity import signed_in
from trialmon.access.roles import Permission
from trialmon.trials.actions import create_trial, revise_protocol
from trialmon.trials.amendments import amendments_for
from trialmon.trials.models import Member, ProtocolVersion
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.trials.starters import starters
from trialmon.ui.forms import refusals_on
from trialmon_analyses.problems import Problem, Refusal

from .amending import STALE, Knowledge, amend_protocol, cautions, consequences, knowledge
from .differences import difference
from .editing import Editing
from .forms import AmendmentForm
from .models import Sketch
from .settled import settled


def _asks_to_save(request: HttpRequest) -> bool:
    """The editor's form is sent at each change too. A file or a text sent alone is for saving."""
    return request.method == "POST" and ("save" in request.POST or "view" not in request.POST)


def new_trial(request: HttpRequest) -> HttpResponse:
    starter = starters().get(request.GET.get("template", ""))
    editing = Editing.of(request, starter.text if starter else "")
    if not editing.text.strip() and "view" not in request.POST:
        missing = ["Choose a protocol file, or start from a template."] * (request.method == "POST")
        start = {"starters": starters(), "problems": editing.refusals or missing}
        return render(request, "editor/start.html", start)
    if _asks_to_save(request) and editing.is_sound:
        member = create_trial(user=signed_in(request), protocol=editing.text.encode())
        return back_to("protocol", member)
    context = editing.context(request) | {"unsaved": _asks_to_save(request)}
    return render(request, "editor/new.html", context)


@trial_page(Permission.MANAGE)
def edit_protocol(request: HttpRequest, member: Member) -> HttpResponse:
    trial, seen = member.trial, member.trial.in_force.number
    with suppress(ValueError):
        seen = int(request.POST.get("seen", seen))
    editing = Editing.of(request, trial.in_force.text)
    if not trial.is_draft:
        editing.objections = partial(settled, trial)
    if seen != trial.in_force.number:
        editing.refusals = [Problem("", STALE)]
    if _asks_to_save(request) and editing.is_sound:
        if trial.is_draft:
            try:
                revise_protocol(member=member, protocol=editing.text.encode(), seen=seen)
                return back_to("protocol", member)
            except Refusal as refusal:
                editing.refusals = refusal.problems
        elif editing.text == trial.in_force.text:
            editing.refusals = [Problem("", "Nothing has been changed.")]
        else:
            return _review(request, member, editing.text, seen)
    context = editing.context(request) | {"seen": seen, "unsaved": _asks_to_save(request)}
    return page(request, member, "editor/edit.html", **context)


def _review(request: HttpRequest, member: Member, text: str, seen: int) -> HttpResponse:
    trial = member.trial
    form = AmendmentForm(request.POST if "reason" in request.POST else None)
    if form.is_valid():
        with refusals_on(form):
            made = amend_protocol(
                member=member, protocol=text.encode(), seen=seen, **form.cleaned_data
            )
            messages.success(request, f"The protocol is amended, and {made.version} is in force.")
            return redirect(made)
    proposed, (known, _) = ProtocolVersion(text=text), knowledge(trial)
    context: dict[str, Any] = {
        "difference": difference(member, trial.in_force, proposed),
        "cautions": cautions(trial.protocol, proposed.protocol),
        "consequences": list(consequences(trial, proposed)),
        "knowledge": known,
        "is_marked": known == Knowledge.RESULTS,
    }
    return page(request, member, "editor/review.html", form=form, text=text, seen=seen, **context)


@trial_page()
def amendment(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    if not (found := [each for each in amendments_for(member) if each.number == number]):
        raise Http404
    old, new = member.trial.versions.filter(number__in=[number - 1, number]).order_by("number")
    changed = difference(member, old, new)
    return page(request, member, "editor/amendment.html", amended=found[0], difference=changed)


def error_rates(request: HttpRequest, sketch_id: UUID) -> HttpResponse:
    sketch = get_object_or_404(Sketch, public_id=sketch_id, user=signed_in(request))
    return render(request, "editor/error_rates.html", {"sketch": sketch})
