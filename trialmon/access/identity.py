"""Proving again who you are, before signing something."""

from typing import Any

from django import forms
from django.http import HttpRequest


class IdentityForm(forms.Form):
    """Valid only if the signed-in user has just proved their identity."""

    password = forms.CharField(strip=False, widget=forms.PasswordInput, label="Your password")

    def __init__(self, *args: Any, asked_by: HttpRequest, **options: Any) -> None:
        super().__init__(*args, **options)
        self.request = asked_by

    def clean_password(self) -> None:
        if not self.request.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")
