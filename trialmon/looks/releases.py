"""Whether a look's plugins are the releases that computed the trial's earlier looks."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Max, Min, Q, QuerySet
from django.db.models.fields.json import KT

from trialmon_analyses.phrasing import listed

from .models import QUIET, Look, Work


def _releases(works: QuerySet[Work]) -> list[tuple[int, str, str]]:
    """The database picks out the two keys, as a finding's charts can be large."""
    return list(works.values_list("look", KT("finding__plugin"), KT("finding__release")))


def changed_releases(look: Look) -> Iterator[str]:
    """A sentence for each change. It is the same whatever looks are held later."""
    looks = Look.objects.filter(trial=look.trial_id, pk__lt=look.pk).exclude(QUIET)
    earlier = Work.objects.filter(look__in=looks, done=True)
    # A trial may have thousands of looks, so each analysis's first and latest stand for them all.
    first, latest = (
        Q(pk__in=earlier.values("analysis").annotate(end=end("pk")).values("end"))
        for end in (Min, Max)
    )
    own = Q(pk__in=look.works.filter(done=True))
    found = _releases(Work.objects.filter(own | first | latest))
    # A plugin that failed has no release, and must not hide those on either side of it.
    if any(not release for at, _, release in found if at != look.pk):
        found += _releases(earlier)
    now: dict[str, set[str]] = defaultdict(set)
    before: dict[str, set[str]] = defaultdict(set)
    for at, plugin, release in found:
        if release:
            (now if at == look.pk else before)[plugin].add(release)
    changes = defaultdict(list)
    for plugin, releases in sorted(now.items()):
        if before[plugin] and len(before[plugin] | releases) > 1:
            changes[listed(sorted(releases)), listed(sorted(before[plugin]))].append(f'"{plugin}"')
    for (new, old), plugins in changes.items():
        yield (
            f"The version of the plugin{'s' * (len(plugins) > 1)} {listed(plugins)} changed during"
            f" the trial: this look used {new}, and earlier looks used {old}."
        )
