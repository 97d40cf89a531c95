"""Reviews and recommendations that wait for someone."""

from collections.abc import Iterator, Sequence

from django.urls import reverse

from trialmon.access.roles import Permission, Role
from trialmon.dashboard.errands import Errand
from trialmon.trials.models import Member

from .models import Recommendation, Review


def waiting_for(members: Sequence[Member]) -> Iterator[Errand]:
    readers = {each.trial_id: each for each in members if each.role in {Role.COMMITTEE, Role.CHAIR}}
    released = Review.objects.filter(trial__in=readers, recommendation=None, withdrawal=None)
    for review in released.select_related("trial"):
        member = readers[review.trial_id]
        what = "to sign" if member.can[Permission.RECOMMEND] else "to read"
        yield Errand(member, f"A review waits for you {what}.", review.get_absolute_url())
    sponsors = {each.trial_id: each for each in members if each.can[Permission.DECIDE]}
    for signed in Recommendation.objects.filter(trial__in=sponsors, decision=None):
        member = sponsors[signed.trial_id]
        path = reverse("reviews", args=[member.trial.public_id])
        yield Errand(member, "The committee's recommendation waits for your decision.", path)
