"""`trialmon administrator`: make or revoke an administrator, or reset anyone's second factor."""

from argparse import Namespace

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.validators import validate_email

from trialmon.site.start import data_folder, set_up
from trialmon_analyses.problems import Refusal


def run(arguments: Namespace) -> int:
    set_up()
    call_command("migrate", verbosity=0)
    print(act(arguments.email, revoke=arguments.revoke, reset=arguments.reset_second_factor))
    return 0


def act(email: str, *, revoke: bool = False, reset: bool = False) -> str:
    """What was done, in words."""
    from trialmon.access import second_factor
    from trialmon.access.models import User
    from trialmon.access.passwords import password_path

    try:
        validate_email(email)
    except ValidationError:
        raise Refusal(f"“{email}” is not an email address.") from None
    user = User.objects.filter(email=email.lower()).first()
    if not user and (revoke or reset):
        raise Refusal(f"{email} has no account. Is {data_folder()} the right data folder?")
    user = user or User.objects.create_user(email)
    if reset:
        second_factor.remove(user=user, by_command=True)
        return f"{user} is signed out, and has no second factor. Their trials' histories say so."
    if revoke and not user.is_administrator:
        raise Refusal(f"{user} is not an administrator.")
    user.is_administrator = not revoke
    user.save(update_fields=["is_administrator"])
    if revoke:
        return f"{user} is no longer an administrator."
    if user.has_usable_password():
        # A link would let whoever runs this into the account, and so into its trials.
        return f"{user} is an administrator, and keeps their password."
    return (
        f"{user} is an administrator. With the server running, choose a password within three"
        f" days at:\n{settings.SITE_URL}{password_path(user)}"
    )
