"""Links by which people choose their own password."""

from contextlib import suppress
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from .identity import refusal_under
from .letters import write_to
from .models import User
from .signing_in import after_password, know_browser
from .throttle import Limit, TooMany, address_of, spend

FROM_AN_ADDRESS = Limit("links asked for from your network", 10, 15)
TO_A_MAILBOX = Limit("links sent to this address", 3, 60)


def password_path(user: User) -> str:
    uid = urlsafe_base64_encode(force_bytes(user.pk))
    return reverse("choose-password", args=[uid, default_token_generator.make_token(user)])


# One transaction, so that an address with an account takes no more commits than one without.
@transaction.atomic
def _send_link(email: str, address: str) -> None:
    spend({FROM_AN_ADDRESS: address})
    # Said to nobody: the links that were sent still work, whoever asked for them.
    with suppress(TooMany):
        spend({TO_A_MAILBOX: email})
        if user := User.objects.filter(email=email, is_active=True).first():
            text = (
                "To choose a password for trialmon, open this link within three days:\n\n"
                f"{settings.SITE_URL}{password_path(user)}\n\n"
                "If you did not ask for it, you need do nothing."
            )
            write_to(user, "Choose a password for trialmon", text)


class ResetForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "email"}))


@login_not_required
def reset(request: HttpRequest) -> HttpResponse:
    form = ResetForm(request.POST or None)
    if form.is_valid():
        with refusal_under(form, None):
            _send_link(form.cleaned_data["email"].lower(), address_of(request))
            return redirect("password-sent")
    return render(request, "access/reset.html", {"form": form})


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["new_password1"].help_text = "At least 12 characters, and not a common one."
        self.fields["new_password2"].label = "The same again"
        self.fields["new_password2"].help_text = ""


class ChoosePassword(views.PasswordResetConfirmView):
    form_class = NewPasswordForm
    template_name = "access/choose_password.html"

    def form_valid(self, form: NewPasswordForm) -> HttpResponse:
        user = form.save()
        del self.request.session[views.INTERNAL_RESET_SESSION_TOKEN]
        if user.has_second_factor:
            messages.success(self.request, "Your password is saved.")
        return know_browser(after_password(self.request, user, reverse("home")), user)
