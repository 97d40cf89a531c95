"""An authenticator app, with recovery codes for when it is lost."""

from base64 import b32encode
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

from trialmon_analyses.problems import Refusal

from .letters import tell_of_change
from .models import User
from .throttle import Limit, attempt

#: Sent with `user` and `change`, such as "set up", inside the transaction that makes it.
second_factor_changed = Signal()

RECOVERY_CODES = 10
# Six digits are few, so there is a limit for the day as well.
WRONG_CODES = [Limit("wrong codes", 5, 15), Limit("wrong codes", 20, 24 * 60)]


@dataclass(frozen=True)
class Pairing:
    """What an app must be given: a QR code, or the same key to type."""

    image: str
    key: str


def pairing(user: User, key: str) -> Pairing:
    import segno  # Here, as no worker needs it.

    device = TOTPDevice(user=user, key=key)
    text = b32encode(device.bin_key).decode()
    return Pairing(
        segno.make(device.config_url).svg_data_uri(scale=4, light="white"),
        " ".join(text[at : at + 4] for at in range(0, len(text), 4)),
    )


def _bare(code: str) -> str:
    return "".join(code.lower().replace("-", " ").split())


def _hold(user: User) -> None:
    """Whatever touches one person's codes takes turns, so that none is accepted twice."""
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))


def _record(user: User, since: datetime | None, change: str) -> None:
    user.second_factor_since = since
    user.save(update_fields=["second_factor_since"])
    second_factor_changed.send(User, user=user, change=change)
    tell_of_change(user, f"Your second factor for trialmon was {change}")


@transaction.atomic
def set_up(*, user: User, key: str, code: str) -> list[str]:
    """`code` shows that the app has the key. Returns the recovery codes."""
    _hold(user)
    if user.has_second_factor:
        raise Refusal("You already have a second factor.")
    if not TOTPDevice.objects.create(user=user, key=key).verify_token(_bare(code)):
        raise Refusal("That is not the app's code. Check that your phone's clock is right.")
    _record(user, timezone.now(), "set up")
    return new_recovery_codes(user)


@transaction.atomic
def new_recovery_codes(user: User) -> list[str]:
    _hold(user)
    StaticDevice.objects.filter(user=user).delete()
    device = StaticDevice.objects.create(user=user)
    codes = [StaticToken.random_token() for _ in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(StaticToken(device=device, token=code) for code in codes)
    return [f"{code[:4]}-{code[4:]}" for code in codes]


def recovery_codes_left(user: User) -> int:
    return int(StaticToken.objects.filter(device__user=user).count())


@transaction.atomic
def remove(*, user: User, by_command: bool = False) -> None:
    _hold(user)
    if not user.has_second_factor:
        raise Refusal(f"{user} has no second factor.")
    for kind in (TOTPDevice, StaticDevice):
        kind.objects.filter(user=user).delete()
    _record(user, None, "reset by whoever runs the server" if by_command else "removed")


def use_code(user: User, code: str) -> None:
    """Accept a code from the app or a recovery code, once."""
    code = _bare(code)
    kind = TOTPDevice if len(code) == 6 else StaticDevice
    with attempt(dict.fromkeys(WRONG_CODES, user.pk)), transaction.atomic():
        _hold(user)
        if not any(device.verify_token(code) for device in kind.objects.filter(user=user)):
            raise Refusal("That code is wrong or has been used. Wait for the app's next one.")
