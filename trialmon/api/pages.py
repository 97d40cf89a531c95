"""The page on which people make and revoke their tokens."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from trialmon.access.identity import signed_in
from trialmon.access.models import User
from trialmon.trials.models import Member
from trialmon.ui.forms import bound, refusals_on

from .models import Token
from .tokens import make_token, revoke_token

EVERY_TRIAL = "all"
LIFETIMES = [(7, "A week"), (30, "30 days"), (90, "90 days"), (365, "A year")]


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “Nightly upload”.")
    member = forms.ChoiceField()
    days = forms.TypedChoiceField(label="Expires after", choices=LIFETIMES, coerce=int, initial=90)
    read_only = forms.BooleanField(
        label="Read only", required=False, help_text="It can read and download, and change nothing."
    )

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        members = Member.objects.open_to(user).order_by("-id")
        self.members = {str(each.public_id): each for each in members}
        choices = [(key, str(each.trial)) for key, each in self.members.items()]
        self.fields["member"] = forms.ChoiceField(
            label="Trial",
            choices=[
                ("", "Choose a trial"),
                *choices,
                (EVERY_TRIAL, "All my trials, and new ones"),
            ],
            help_text="It can do there what your role can.",
        )

    def clean_member(self) -> Member | None:
        return self.members.get(self.cleaned_data["member"])


def tokens(request: HttpRequest) -> HttpResponse:
    user, secret = signed_in(request), ""
    form = bound(TokenForm, request, user=user)
    if form.is_valid():
        with refusals_on(form):
            # No redirect, since the secret would have to be stored on the way.
            secret, form = make_token(user=user, **form.cleaned_data), TokenForm(user=user)
    live = Token.objects.live().filter(user=user).select_related("member__trial__version")
    context = {"form": form, "secret": secret, "tokens": live.order_by("-id")}
    return render(request, "api/tokens.html", context)


@require_POST
def revoke(request: HttpRequest, token_id: UUID) -> HttpResponse:
    user = signed_in(request)
    token = get_object_or_404(Token, user=user, public_id=token_id)
    revoke_token(user=user, token=token)
    messages.success(request, f"“{token}” is revoked, and no longer works.")
    return redirect("tokens")
