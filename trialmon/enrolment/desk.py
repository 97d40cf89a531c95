"""What the allocator is told, kept up to date so that an assignment never reads the whole ledger.

Everything here runs under the trial's lock.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from trialmon.ledger.models import Enrolment, Outcome
from trialmon.ledger.participants import FEW
from trialmon.looks.cuts import active_arms
from trialmon.looks.drops import dropped_arms
from trialmon.looks.models import Look
from trialmon.trials.models import Trial
from trialmon_analyses.allocation import Latest, Results, Standing
from trialmon_analyses.monitoring.cut import counts_from, known_and_good
from trialmon_analyses.monitoring.records import DAYS, Outcomes, Participants, State
from trialmon_analyses.monitoring.standing import results_of, setup_of
from trialmon_analyses.problems import Refusal

from .models import Contribution, Desk


def open_desk(trial: Trial, **fields: Any) -> Desk:
    """Made at the first assignment, so that a trial that only takes files pays nothing."""
    counts = {name: [0] * len(trial.protocol.arms) for name in ("enrolled", "good", "bad")}
    desk, is_new = Desk.objects.get_or_create(trial=trial, defaults=counts | fields)
    if is_new:
        recount(trial, desk)
    return desk


def _contributions(trial: Trial, desk: Desk, only: dict[str, Any]) -> list[Contribution]:
    protocol = trial.protocol
    people = Enrolment.objects.current(trial).filter(in_error=False, **only)
    if not (rows := list(people.values_list("key", "arm", "date"))):
        return []
    recorded = Outcome.objects.filter(trial=trial, endpoint=protocol.primary, **only)
    facts: dict[str, tuple[int, float, date | None, int]] = {}
    for order, key, state, value, day in sorted(
        recorded.values_list("id", "key", "state", "value", "date")
    ):
        # A correction keeps an outcome's place in the order.
        facts[key] = (state, value, day, facts[key][3] if key in facts else order)
    keys, names, enrolled = zip(*rows, strict=True)
    none = (State.PENDING, 0.0, None, 0)
    states, values, days, orders = zip(*(facts.get(key, none) for key in keys), strict=True)
    outcomes = Outcomes(np.array(states), np.array(values), np.array(days, DAYS), np.array(orders))
    arms = [protocol.arms.index(name) for name in names]
    group = replace(
        Participants.numbered(np.array(arms), {}), outcomes={protocol.primary: outcomes}
    )
    known, good = known_and_good(protocol, group, protocol.primary)
    dates = counts_from(protocol.endpoints[protocol.primary], np.array(enrolled, DAYS), outcomes)
    columns = (keys, arms, known.tolist(), good.tolist(), dates.tolist(), orders)
    return [
        Contribution(
            desk=desk, key=key, arm=arm, good=well if counts else None, counts_from=day, order=order
        )
        for key, arm, counts, well, day, order in zip(*columns, strict=True)
    ]


def _add(desk: Desk, contributions: Iterable[Contribution], sign: int) -> None:
    for each in contributions:
        desk.enrolled[each.arm] += sign
        if each.good is not None and (each.counts_from or date.min) <= desk.day:
            (desk.good if each.good else desk.bad)[each.arm] += sign


def recount(trial: Trial, desk: Desk, keys: Collection[str] | None = None) -> None:
    """Put what the ledger now says of some participants, or of all, in place of what it said."""
    only = {"key__in": keys} if keys is not None and len(keys) <= FEW else {}
    before = Contribution.objects.filter(desk=desk, **only)
    after = _contributions(trial, desk, only)
    _add(desk, before, -1)
    _add(desk, after, +1)
    before.delete()
    Contribution.objects.bulk_create(after, batch_size=2000)
    desk.save(update_fields=["enrolled", "good", "bad"])


def move_to(desk: Desk, today: date) -> None:
    """Count the outcomes whose windows have ended since the desk's day."""
    if today < desk.day:
        raise Refusal("The server's date is before that of the last assignment. Check its clock.")
    if today > desk.day:
        due = Contribution.objects.filter(
            desk=desk, good__isnull=False, counts_from__gt=desk.day, counts_from__lte=today
        )
        for arm, good in due.values_list("arm", "good"):
            (desk.good if good else desk.bad)[arm] += 1
        desk.day = today
        desk.save(update_fields=["day", "good", "bad"])


def _latest(desk: Desk) -> Latest:
    """By date and then as recorded, or as recorded alone if anyone has no date."""
    everyone = Contribution.objects.filter(desk=desk)
    known = everyone.filter(good__isnull=False)
    if everyone.filter(counts_from=None).exists():
        last = known.exclude(counts_from__gt=desk.day).order_by("order").last()
    else:
        last = known.filter(counts_from__lte=desk.day).order_by("counts_from", "order").last()
    return Latest(last.arm, last.good) if last else Latest()


def steering_look(trial: Trial) -> Look | None:
    """The latest planned look to have finished, as first held: running it again steers nothing."""
    held = trial.looks.filter(kind="planned", supersedes=None).exclude(finished_at=None)
    return (
        held.only("trial", "version", "stored_cut")
        .select_related("version")
        .order_by("index")
        .last()
    )


def standing_at(trial: Trial, desk: Desk, look: Look | None) -> Standing:
    setup = setup_of(trial.protocol)
    return Standing(
        setup,
        assigned=list(desk.enrolled),
        now=Results(list(desk.good), list(desk.bad)),
        at_look=results_of(setup, look.cut.primary) if look else Results.none(setup.arms),
        latest=_latest(desk),
        active=active_arms(trial.protocol, dropped_arms(trial)),
    )
