from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from trialmon.access.roles import Permission, Role
from trialmon.ui.forms import bound, refusals_as_messages, refusals_on
from trialmon_analyses.monitoring.sentences import describe_protocol

from . import actions, membership
from .amendments import amendments_for
from .forms import LockForm, MemberForm, StateForm
from .models import Member
from .pages import back_to, page, trial_page
from .unblinding import unblindings_for
from .withheld import protocol_file


@trial_page()
def protocol(request: HttpRequest, member: Member) -> HttpResponse:
    trial = member.trial
    form = bound(
        LockForm, request, protocol=trial.protocol, initial={"seen": trial.in_force.number}
    )
    if form.is_valid():
        with refusals_on(form):
            actions.lock_protocol(member=member, **form.cleaned_data)
            messages.success(request, "The protocol is locked. The trial can now take data.")
            return back_to("dashboard", member)
    context = {
        "sections": describe_protocol(trial.protocol),
        "text": protocol_file(member),
        "amendments": amendments_for(member),
    }
    return page(request, member, "trials/protocol.html", form=form, **context)


@trial_page()
def download_protocol(request: HttpRequest, member: Member) -> HttpResponse:
    version = member.trial.in_force
    disposition = f'attachment; filename="protocol-{version.number}.toml"'
    return HttpResponse(
        protocol_file(member),
        "application/toml; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


@trial_page()
def members(request: HttpRequest, member: Member) -> HttpResponse:
    form = bound(MemberForm, request)
    if form.is_valid():
        with refusals_on(form):
            added = membership.add_member(member=member, **form.cleaned_data)
            messages.success(request, f"{added} is now a member.")
            return back_to("members", member)
    everyone = Member.objects.current().filter(trial=member.trial).order_by("id")
    context = {
        "members": everyone,
        "with_second_factor": sum(each.user.has_second_factor for each in everyone),
        "unblindings": list(unblindings_for(member)),
    }
    return page(request, member, "trials/members.html", form=form, **context)


@require_POST
@trial_page(Permission.MANAGE)
def invite_again(request: HttpRequest, member: Member, member_id: UUID) -> HttpResponse:
    invited = get_object_or_404(member.trial.members, public_id=member_id)
    with refusals_as_messages(request):
        membership.invite_again(member=member, invited=invited)
        messages.success(request, f"A new invitation is on its way to {invited}.")
    return back_to("members", member)


@require_POST
@trial_page(Permission.MANAGE)
def seat_chair(request: HttpRequest, member: Member, member_id: UUID) -> HttpResponse:
    moved = get_object_or_404(member.trial.members, public_id=member_id)
    with refusals_as_messages(request):
        if request.POST.get("role") == Role.CHAIR:
            membership.seat_chair(member=member, chair=moved)
            messages.success(request, f"{moved} is now the chair.")
        elif moved.can[Permission.RECOMMEND]:
            membership.seat_chair(member=member, chair=None)
            messages.success(request, "The committee has no chair, so nobody can sign for it.")
    return back_to("members", member)


@require_POST
@trial_page(Permission.MANAGE)
def require_second_factor(request: HttpRequest, member: Member) -> HttpResponse:
    required = request.POST.get("required") != "no"
    with refusals_as_messages(request):
        membership.require_second_factor(member=member, required=required)
        now = "now" if required else "no longer"
        messages.success(request, f"A second factor is {now} required.")
    return back_to("members", member)


@require_POST
@trial_page(Permission.MANAGE)
def remove_member(request: HttpRequest, member: Member, member_id: UUID) -> HttpResponse:
    leaver = get_object_or_404(member.trial.members, public_id=member_id)
    with refusals_as_messages(request):
        membership.remove_member(member=member, leaver=leaver)
        messages.success(request, f"{leaver} is no longer a member.")
        if leaver == member:
            return redirect("home")
    return back_to("members", member)


@trial_page(Permission.MANAGE)
def change_state(request: HttpRequest, member: Member) -> HttpResponse:
    changes = actions.possible_changes(member.trial)
    form = bound(StateForm, request, changes=changes)
    if form.is_valid():
        with refusals_on(form):
            actions.change_state(member=member, **form.cleaned_data)
            messages.success(request, f"The trial is {member.trial.state}.")
            return back_to("dashboard", member)
    return page(request, member, "trials/state.html", form=form, changes=changes)
