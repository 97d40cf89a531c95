from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from trialmon.access.administering import administrator_page
from trialmon.access.identity import signed_in
from trialmon.trials.models import Member
from trialmon.trials.pages import back_to, page, trial_page
from trialmon.ui.forms import bound, refusals_as_messages, refusals_on, typed

from . import webhooks as actions
from .models import AllowedOrigin


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address", max_length=2000, help_text="Such as https://hooks.example.org/trialmon."
    )


class OriginForm(forms.Form):
    origin = forms.CharField(
        label="Host",
        max_length=280,
        help_text="Such as hooks.example.org, which allows https alone. For another port or for"
        " plain http, write it out: http://relay.internal:8080.",
    )


@trial_page()
def webhooks(request: HttpRequest, member: Member) -> HttpResponse:
    form, secret = bound(WebhookForm, request), ""
    if form.is_valid():
        with refusals_on(form):
            # No redirect, since the secret is shown on this answer alone.
            secret, form = actions.add_webhook(member=member, **form.cleaned_data), WebhookForm()
    context = {
        "form": form,
        "secret": secret,
        "webhooks": [(each, actions.standing(each)) for each in member.webhooks.order_by("id")],
        "origins": AllowedOrigin.objects.order_by("origin"),
    }
    return page(request, member, "alerts/webhooks.html", **context)


@require_POST
@trial_page()
def send_test(request: HttpRequest, member: Member, webhook_id: UUID) -> HttpResponse:
    webhook = get_object_or_404(member.webhooks, public_id=webhook_id)
    with refusals_as_messages(request):
        actions.send_test(member=member, webhook=webhook)
        messages.success(request, "A test message is on its way. Reload to see how it fared.")
    return back_to("webhooks", member)


@require_POST
@trial_page()
def remove(request: HttpRequest, member: Member, webhook_id: UUID) -> HttpResponse:
    webhook = get_object_or_404(member.webhooks, public_id=webhook_id)
    actions.remove_webhook(member=member, webhook=webhook)
    messages.success(request, "The webhook is removed.")
    return back_to("webhooks", member)


@administrator_page
def hosts(request: HttpRequest) -> HttpResponse:
    """It says nothing of who uses a host or when, as an administrator is outside every circle."""
    form = bound(OriginForm, request)
    if form.is_valid():
        with refusals_on(form):
            actions.allow_origin(user=signed_in(request), **form.cleaned_data)
            return redirect("webhook-hosts")
    context = {"form": form, "origins": AllowedOrigin.objects.order_by("origin")}
    return render(request, "alerts/hosts.html", context)


@require_POST
@administrator_page
def withdraw_host(request: HttpRequest) -> HttpResponse:
    actions.withdraw_origin(user=signed_in(request), origin=typed(request.POST, "origin"))
    messages.success(request, "No more webhooks go to that host.")
    return redirect("webhook-hosts")
