"""The pages on which people look after their own account."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_otp.plugins.otp_totp.models import default_key

from . import second_factor
from .identity import IdentityForm, code_field, refusal_under, signed_in
from .letters import tell_of_change
from .passwords import NewPasswordForm
from .signing_in import know_browser

#: A key waits in the session, where no other browser can be shown it.
NEW_KEY = "second_factor_key"


class ChangePasswordForm(IdentityForm, NewPasswordForm):
    field_order = ["password"]

    def __init__(self, *args: Any, asked_by: HttpRequest) -> None:
        super().__init__(asked_by.user, *args, asked_by=asked_by)


class SetUpForm(IdentityForm):
    first_code = code_field("The six digits that the app now shows.")


def account(request: HttpRequest) -> HttpResponse:
    left = second_factor.recovery_codes_left(signed_in(request))
    return render(request, "access/account.html", {"codes_left": left})


def change_password(request: HttpRequest) -> HttpResponse:
    form = ChangePasswordForm(request.POST or None, asked_by=request)
    if form.is_valid():
        user = form.save()
        update_session_auth_hash(request, user)
        tell_of_change(user, "Your password for trialmon was changed")
        messages.success(request, "Your password is changed. Other browsers are signed out.")
        return know_browser(redirect("account"), user)
    return render(request, "access/change_password.html", {"form": form})


def _show_once(request: HttpRequest, codes: list[str]) -> HttpResponse:
    return render(request, "access/recovery_codes.html", {"codes": codes})


def set_up_second_factor(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    if user.has_second_factor:
        return redirect("account")
    key = request.session.setdefault(NEW_KEY, default_key())
    form = SetUpForm(request.POST or None, asked_by=request)
    if form.is_valid():
        with refusal_under(form, "first_code"):
            codes = second_factor.set_up(user=user, key=key, code=form.cleaned_data["first_code"])
            del request.session[NEW_KEY]
            update_session_auth_hash(request, user)
            return _show_once(request, codes)
    context = {"form": form, "pairing": second_factor.pairing(user, key)}
    return render(request, "access/set_up.html", context)


def new_recovery_codes(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    if not user.has_second_factor:
        return redirect("account")
    form = IdentityForm(request.POST or None, asked_by=request)
    if form.is_valid():
        return _show_once(request, second_factor.new_recovery_codes(user))
    return render(request, "access/new_codes.html", {"form": form})


def remove_second_factor(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    if not user.has_second_factor:
        return redirect("account")
    form = IdentityForm(request.POST or None, asked_by=request)
    if form.is_valid():
        with refusal_under(form, None):
            second_factor.remove(user=user)
            update_session_auth_hash(request, user)
            messages.success(request, "Your second factor is removed.")
            return redirect("account")
    return render(request, "access/remove.html", {"form": form})
