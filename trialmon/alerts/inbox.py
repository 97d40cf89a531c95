from django.db.models import QuerySet

from trialmon.access.models import User

from .models import Alert


def alerts_of(user: User) -> QuerySet[Alert]:
    """Newest first. Leaving a trial ends the sight of its alerts."""
    alerts = Alert.objects.filter(member__user=user, member__ended_at=None)
    return alerts.select_related("member__trial__version").order_by("-id")
