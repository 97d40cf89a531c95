from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils import timezone

from trialmon.access.models import User
from trialmon.trials.models import Member
from trialmon.trials.sight import log_glimpses

from .models import Alert


def alerts_of(user: User) -> QuerySet[Alert]:
    """Newest first. Leaving a trial, or lacking a second factor that it needs, hides its alerts."""
    alerts = Alert.objects.filter(member__in=Member.objects.open_to(user))
    alerts = alerts.select_related("member__trial__version", "member__user", "concern")
    return alerts.prefetch_related("concern__acknowledgements__by__user").order_by("-id")


def mark_read(member: Member, path: str) -> None:
    """Whoever is on the page that an alert leads to has no more need of the alert."""
    Alert.objects.filter(member=member, path=path, read_at=None).update(read_at=timezone.now())


def log_signals_shown(alerts: Iterable[Alert]) -> None:
    """Each goes into its trial's trail the first time that it is listed."""
    shown = [(each.member, f"{each} ({each.public_id})") for each in alerts if each.signal]
    log_glimpses("a signal in the list of alerts", shown)
