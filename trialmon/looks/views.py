from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_as_messages, refusals_on
from trialmon_analyses.monitoring.replay import ROW_ORDER_NOTE
from trialmon_analyses.monitoring.schedule import NEARLY_COMPLETE
from trialmon_analyses.monitoring.sentences import totals_tables

from . import actions
from .changes import changes_since
from .forms import ReasonForm
from .gate import findings_for, held_for, looks_for


@trial_page(Permission.SEE_RESULTS)
def look(request: HttpRequest, member: Member, look_id: UUID) -> HttpResponse:
    found = get_object_or_404(looks_for(member), public_id=look_id)
    form = bound(ReasonForm, request)
    if form.is_valid():
        with refusals_on(form):
            return redirect(actions.rerun(member=member, look=found, **form.cleaned_data))
    totals = totals_tables(found.protocol, found.cut, found.place)
    newer = looks_for(member).filter(supersedes=found).first()
    return page(
        request,
        member,
        "looks/look.html",
        look=found,
        findings=findings_for(member, found),
        newer=newer,
        totals=totals,
        changes=changes_since(member, found) if found.finished_at else [],
        form=form,
    )


@trial_page(Permission.SEE_RESULTS)
def looks(request: HttpRequest, member: Member) -> HttpResponse:
    starters = actions.WITH_A_REASON
    forms = {name: bound(ReasonForm, request, prefix=name) for name in starters}
    for name, form in forms.items():
        if form.is_valid():
            with refusals_on(form):
                return redirect(starters[name](member=member, **form.cleaned_data))
    everything = looks_for(member).select_related("superseded_by", "supersedes").reverse()
    context = {
        "looks": Paginator(everything, 50).get_page(request.GET.get("page")),
        "row_order_note": ROW_ORDER_NOTE * everything.filter(replay=True, day=None).exists(),
        "forms": forms,
        "final_held": member.trial.protocol.looks.last in held_for(member),
        "nearly_complete": f"{NEARLY_COMPLETE:.0%}",
    }
    return page(request, member, "looks/looks.html", **context)


@require_POST
@trial_page(Permission.MANAGE)
def lock_data(request: HttpRequest, member: Member) -> HttpResponse:
    with refusals_as_messages(request):
        actions.lock_data(member=member)
    return back_to("dashboard", member)
