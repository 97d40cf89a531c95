"""Links by which people choose their own password."""

from collections.abc import Iterator

from django.contrib.auth.forms import PasswordResetForm
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from .models import User


def password_path(user: User) -> str:
    uid = urlsafe_base64_encode(force_bytes(user.pk))
    return reverse("choose-password", args=[uid, default_token_generator.make_token(user)])


class ResetForm(PasswordResetForm):
    def get_users(self, email: str) -> Iterator[User]:
        """Also those with no password yet, whose invitation has expired."""
        return iter(User.objects.filter(email=email.lower(), is_active=True))
