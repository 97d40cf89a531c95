from typing import Any

from django import template

from trialmon.access.models import User
from trialmon.alerts.concerns import unacknowledged
from trialmon.alerts.inbox import alerts_of
from trialmon.alerts.models import Alert
from trialmon.trials.models import Member

register = template.Library()


@register.simple_tag
def unread_alerts(user: User) -> int:
    return alerts_of(user).filter(read_at=None).count()


@register.simple_tag
def newest_unread_alert(member: Member) -> Alert | None:
    """One that waits to be acknowledged has a banner of its own."""
    unread = alerts_of(member.user).filter(member=member, read_at=None)
    return unread.filter(concern__remind_at=None).first()


@register.inclusion_tag("alerts/unacknowledged.html")
def signals_to_acknowledge(member: Member) -> dict[str, Any]:
    return {"member": member, "concerns": unacknowledged(member)}
