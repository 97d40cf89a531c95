"""The course of allocation up to a look's cut, in a bounded number of points."""

from dataclasses import dataclass

import numpy as np

from trialmon.ledger.reading import Ledger
from trialmon.looks.cuts import cut_for
from trialmon.looks.models import Look
from trialmon_analyses.allocation import NO_ARM, Latest, Results, Standing
from trialmon_analyses.inference import Counts, Floats
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.cut import known_and_good
from trialmon_analyses.monitoring.records import Participants
from trialmon_analyses.monitoring.standing import setup_of

from .models import Assignment

POINTS = 150
IN_SEQUENCE = 60
#: Assignments made elsewhere are read from the whole ledger, which is quick up to this size.
MOST_FROM_ELSEWHERE = 1000


@dataclass(frozen=True)
class Course:
    """Arrays have arms first, then one entry for each of `numbers`."""

    numbers: list[int]
    #: How many each arm had, just after the assignment.
    sizes: Counts
    chances: Floats | None
    #: The arm of each of the last assignments, by its number.
    sequence: dict[int, int]
    made_here: bool


def _spread(last: int) -> list[int]:
    return sorted({round(each) for each in np.linspace(1, last, POINTS).tolist()})


def _last_few(last: int) -> range:
    return range(max(last - IN_SEQUENCE, 0) + 1, last + 1)


def _made_here(look: Look) -> Course | None:
    made = Assignment.objects.filter(trial=look.trial_id)
    before = made.filter(batch__lte=look.batch).order_by("batch")
    if not (last := before.values_list("number", flat=True).last()):
        return None
    wanted = made.filter(number__in={*_spread(last), *_last_few(last)})
    drawn = dict(wanted.values_list("number", "drawn"))
    numbers = [number for number in _spread(last) if number in drawn]
    points = [drawn[number] for number in numbers]
    sizes = np.array([each["standing"]["assigned"] for each in points]).T
    sizes[[each["arm"] for each in points], range(len(points))] += 1
    chances = np.array([each["probabilities"] for each in points]).T
    sequence = {number: drawn[number]["arm"] for number in _last_few(last) if number in drawn}
    adaptive = look.protocol.allocator.adaptive
    return Course(numbers, sizes, chances if adaptive else None, sequence, made_here=True)


def _chances_in_turn(protocol: Protocol, rows: Participants, on_arm: Counts) -> Floats:
    """What the rule gives each participant if every earlier outcome is already known."""
    known, good = known_and_good(protocol, rows, protocol.primary)

    def before(counts: Counts) -> Counts:
        return np.cumsum(counts, axis=1) - counts

    results = Results(before(on_arm * good), before(on_arm * (known & ~good)))
    last = np.append(-1, np.maximum.accumulate(np.where(known, np.arange(len(rows)), -1))[:-1])
    latest = Latest(np.where(last < 0, NO_ARM, rows.arm[last]), good[last])
    standing = Standing(setup_of(protocol), before(on_arm), results, results, latest)
    return np.broadcast_to(protocol.allocator.probabilities(standing), on_arm.shape)


def _made_elsewhere(look: Look) -> Course | None:
    protocol, enrolled = look.protocol, int(look.cut.overall("enrolled"))
    if not protocol.allocator.adaptive or not 0 < enrolled <= MOST_FROM_ELSEWHERE:
        return None
    rows = cut_for(look, Ledger(look.trial), path=False).rows()
    rows = rows.take(np.argsort(rows.enrolled, kind="stable"))
    on_arm = (rows.arm == np.arange(len(protocol.arms))[:, None]).astype(np.int64)
    numbers, chances = _spread(len(rows)), None
    at = np.array(numbers) - 1
    if protocol.allocator.changes == "every_outcome" and not look.dropped:
        chances = _chances_in_turn(protocol, rows, on_arm)[:, at]
    sequence = {number: int(rows.arm[number - 1]) for number in _last_few(len(rows))}
    return Course(numbers, np.cumsum(on_arm, axis=1)[:, at], chances, sequence, made_here=False)


def course_to(look: Look) -> Course | None:
    return _made_here(look) or _made_elsewhere(look)
