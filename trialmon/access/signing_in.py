"""The password, and then the code. Nobody is signed in until they have given both."""

import time
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from .identity import code_field, refusal_under
from .idle import note_activity
from .models import User
from .second_factor import use_code
from .throttle import Limit, TooMany, address_of, attempt

FROM_AN_ADDRESS = Limit("failed sign-ins from your network", 30, 15)
TO_AN_ACCOUNT = Limit("failed sign-ins to this account", 10, 15)
#: A browser that has had the password is counted apart, so a stranger cannot shut it out.
FROM_A_KNOWN_BROWSER = Limit("failed sign-ins", 10, 15)
KNOWN_FOR_SECONDS = 365 * 24 * 60 * 60
AWAITED, CODE_WITHIN_SECONDS = "code_awaited", 10 * 60


def _cookie(user: User) -> tuple[str, str]:
    """Its name, and a value that holds for as long as the password does."""
    name, value = (
        salted_hmac("known browser", text, algorithm="sha256").hexdigest()
        for text in (user.email, user.password)
    )
    return f"known-{name[:12]}", value


def _is_known(request: HttpRequest, email: str) -> bool:
    name, value = _cookie(User.objects.filter(email=email).first() or User(email=email))
    return constant_time_compare(request.COOKIES.get(name, ""), value)


def know_browser(response: HttpResponse, user: User) -> HttpResponse:
    response.set_cookie(
        *_cookie(user),
        max_age=KNOWN_FOR_SECONDS,
        path=reverse("sign-in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _admit(request: HttpRequest, user: User, then: str) -> HttpResponse:
    login(request, user)
    note_activity(request)
    return know_browser(redirect(then), user)


def after_password(request: HttpRequest, user: User, then: str) -> HttpResponse:
    """Sign in someone who has given or chosen their password, or ask for their code first."""
    if not user.has_second_factor:
        return _admit(request, user, then)
    request.session.flush()
    until = time.time() + CODE_WITHIN_SECONDS
    request.session[AWAITED] = [user.pk, user.get_session_auth_hash(), until, then]
    return redirect("sign-in-code")


class SignInForm(AuthenticationForm):
    request: HttpRequest
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The email address or the password is wrong."
    }

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        email = self.cleaned_data["username"].lower()
        limits: dict[Limit, object] = (
            {FROM_A_KNOWN_BROWSER: email}
            if _is_known(self.request, email)
            else {FROM_AN_ADDRESS: address_of(self.request), TO_AN_ACCOUNT: email}
        )
        try:
            with attempt(limits):
                return super().clean()
        except TooMany as refusal:
            raise forms.ValidationError(f"{refusal} Or reset your password now.") from None


class SignIn(views.LoginView):
    form_class = SignInForm
    template_name = "access/sign_in.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return after_password(self.request, form.get_user(), self.get_success_url())


class CodeForm(forms.Form):
    code = code_field()
    code.widget.attrs["autofocus"] = True


@login_not_required
def ask_for_code(request: HttpRequest) -> HttpResponse:
    if AWAITED not in request.session:
        return redirect("sign-in")
    user_id, state, until, then = request.session[AWAITED]
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if not user or user.get_session_auth_hash() != state or time.time() > until:
        del request.session[AWAITED]
        messages.info(request, "That sign-in has expired. Start again.")
        return redirect("sign-in")
    form = CodeForm(request.POST or None)
    if form.is_valid():
        with refusal_under(form, "code"):
            use_code(user, form.cleaned_data["code"])
            del request.session[AWAITED]
            return _admit(request, user, then)
    return render(request, "access/code.html", {"form": form})
