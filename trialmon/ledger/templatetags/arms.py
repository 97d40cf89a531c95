from typing import Any

from django import template

from trialmon.access.roles import Permission
from trialmon.ledger.participants import without_arm
from trialmon.trials.models import Member

register = template.Library()
SHOWN = 20


@register.inclusion_tag("ledger/without_arm.html")
def who_has_no_arm(member: Member) -> dict[str, Any]:
    """Tells those who deal with the whole trial's data that looks are waiting for the list."""
    if not member.can[Permission.MANAGE_DATA]:
        return {}
    names = without_arm(member.trial).order_by("key").values_list("participant", flat=True)
    return {"member": member, "count": names.count(), "names": names[:SHOWN]}
