"""Proving again who you are, before signing something."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest

from trialmon_analyses.problems import Refusal

from .models import User
from .second_factor import use_code
from .throttle import Limit, attempt

WRONG_PASSWORDS = Limit("wrong passwords", 5, 15)


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise TypeError("this page is behind the sign-in")
    return request.user


def code_field(
    help_text: str = "The six digits in your authenticator app, or a recovery code.",
) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none"})
    return forms.CharField(label="Code", max_length=20, help_text=help_text, widget=widget)


@contextmanager
def refusal_under(form: forms.BaseForm, field: str | None) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        form.add_error(field, str(refusal))


class IdentityForm(forms.Form):
    """Valid only if the signed-in user has just proved their identity.

    Validate it outside any transaction that may roll back, which would uncount a wrong try.
    """

    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
        label="Your password",
    )

    def __init__(self, *args: Any, asked_by: HttpRequest, **options: Any) -> None:
        super().__init__(*args, **options)
        self.request, self.user = asked_by, signed_in(asked_by)
        if self.user.has_second_factor:
            names = list(self.fields)
            self.fields["code"] = code_field()
            self.order_fields([*names[: names.index("password") + 1], "code"])

    def clean_password(self) -> None:
        with refusal_under(self, "password"), attempt({WRONG_PASSWORDS: self.user.pk}):
            if not self.user.check_password(self.cleaned_data["password"]):
                raise Refusal("That is not your password.")

    def full_clean(self) -> None:
        super().full_clean()
        # Last, so that a slip in another field does not use up the code.
        if self.is_bound and not self.errors and self.user.has_second_factor:
            with refusal_under(self, "code"):
                use_code(self.user, self.cleaned_data.pop("code"))
