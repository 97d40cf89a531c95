"""What whoever runs the server can do to an account. Each returns what was done, in words."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from trialmon_analyses.problems import Refusal

from . import second_factor
from .models import User
from .passwords import password_path


def _account(email: str, *, make: bool) -> User:
    try:
        validate_email(email)
    except ValidationError:
        raise Refusal(f"“{email}” is not an email address.") from None
    if user := User.objects.filter(email=email.lower()).first():
        return user
    if not make:
        raise Refusal(f"{email} has no account. Is {settings.DATA_FOLDER} the right data folder?")
    return User.objects.create_user(email)


def _with_a_way_in(user: User, said: str) -> str:
    if user.has_usable_password():
        # A link would let whoever runs this into the account, and so into its trials.
        return f"{said}, and keeps their password."
    return (
        f"{said}. With the server running, choose a password within three days at:\n"
        f"{settings.SITE_URL}{password_path(user)}"
    )


def make_account(email: str) -> str:
    user = _account(email, make=True)
    return _with_a_way_in(user, f"{user} has an account")


def make_administrator(email: str) -> str:
    user = _account(email, make=True)
    User.objects.filter(pk=user.pk).update(is_administrator=True)
    return _with_a_way_in(user, f"{user} is an administrator")


def revoke_administrator(email: str) -> str:
    user = _account(email, make=False)
    if not User.objects.filter(pk=user.pk, is_administrator=True).update(is_administrator=False):
        raise Refusal(f"{user} is not an administrator.")
    return f"{user} is no longer an administrator."


def reset_second_factor(email: str) -> str:
    user = _account(email, make=False)
    second_factor.remove(user=user, by_command=True)
    return f"{user} is signed out, and has no second factor. Their trials' histories say so."
