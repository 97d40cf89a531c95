"""This app's part of the dashboard. It would unmask, so even shared results leave it out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from trialmon.access.roles import Permission
from trialmon.looks.cuts import active_arms
from trialmon.looks.drops import dropped_arms
from trialmon.looks.models import Look
from trialmon.trials.models import Member
from trialmon_analyses.blocks import Axis, Block, Chart, Sentence, Series, Table
from trialmon_analyses.inference import Floats
from trialmon_analyses.monitoring.finding import why_it_failed
from trialmon_analyses.monitoring.standing import standing_of
from trialmon_analyses.phrasing import probability

from .course import Course, course_to

ASSIGNMENT = Axis(title="Assignment")
IN_TURN = "Assigned elsewhere. These are the rule's chances if each outcome was known in time."


def _chance(value: float) -> str:
    return f"{value:.0f}" if value in {0, 1} else probability(value)


def _by_arm(
    look: Look,
    course: Course,
    title: str,
    what: str,
    values: Floats,
    style: Literal["step", "line"],
    note: str = "",
) -> Chart:
    arms, x = look.protocol.arms, list(map(float, course.numbers))
    shown = [[_chance(value) for value in row] for row in values.tolist()]
    rows = [[f"{at:,}", *row] for at, *row in zip(course.numbers, *shown, strict=True)]
    return Chart(
        title=title,
        x=ASSIGNMENT,
        y=Axis(title=what, scale="probability"),
        series=[
            Series(name=arm, x=x, y=y, labels=labels, style=style)
            for arm, y, labels in zip(arms, values.tolist(), shown, strict=True)
        ],
        note=note,
        table=Table(title=title, header=[ASSIGNMENT.title, *arms], rows=rows),
    )


def _sequence(look: Look, course: Course) -> Chart:
    arms, sequence = look.protocol.arms, course.sequence
    title = "The sequence of assignments"
    if min(sequence) > 1:
        title = f"The last {len(sequence)} assignments, in sequence"

    def row_of(index: int, name: str) -> Series:
        x = [float(number) for number, arm in sequence.items() if arm == index]
        return Series(name=name, x=x, y=[-index] * len(x), labels=[name] * len(x), style="points")

    rows = [[f"{number:,}", arms[arm]] for number, arm in sequence.items()]
    return Chart(
        title=title,
        x=ASSIGNMENT,
        y=Axis(title="One row for each arm", ticks=False),
        series=[row_of(index, name) for index, name in enumerate(arms)],
        note="" if course.made_here else "Assigned elsewhere, and shown by date, then as recorded.",
        table=Table(title=title, header=[ASSIGNMENT.title, "Arm"], rows=rows),
    )


def _state(looks: Sequence[Look]) -> Iterator[Table]:
    """Where the rule stands on the latest look's data."""
    look, protocol = looks[-1], looks[-1].protocol
    planned = next((each for each in reversed(looks) if each.kind == "planned"), None)
    dropped = dropped_arms(look.trial)
    cut = replace(look.cut, active=active_arms(protocol, dropped))
    standing = standing_of(protocol, cut, planned.cut if planned else None)
    chances = protocol.allocator.probabilities(standing).tolist()
    everyone = sum(standing.assigned) or 1
    yield Table(
        title="Allocation on the data of the latest look",
        header=["Arm", "Enrolled", "Share", "Chance for the next participant"],
        rows=[
            [arm, f"{n:,}", f"{n / everyone:.1%}", "dropped" if arm in dropped else _chance(chance)]
            for arm, n, chance in zip(protocol.arms, standing.assigned, chances, strict=True)
        ],
    )
    if table := protocol.allocator.show(standing, protocol.arms):
        yield table


def _blocks(looks: Sequence[Look], *, for_a_report: bool) -> Iterator[Block]:
    look = looks[-1]
    adaptive = look.protocol.allocator.adaptive
    if adaptive and not for_a_report:
        yield from _state(looks)
    if (for_a_report and not adaptive) or not (course := course_to(look)):
        return
    # Chances of 0 and 1 would only repeat the sequence.
    if course.chances is not None and not look.protocol.allocator.foreseeable:
        title, note = "Each arm's chance at each assignment", IN_TURN * (not course.made_here)
        yield _by_arm(look, course, title, "Probability", course.chances, "step", note)
    shares = course.sizes / course.sizes.sum(axis=0)
    yield _by_arm(look, course, "Each arm's share of those enrolled", "Share", shares, "line")
    yield _sequence(look, course)


def panel(member: Member, looks: Sequence[Look], *, for_a_report: bool = False) -> list[Block]:
    """A report gets only an adaptive rule's course. The next chances would heed later drops."""
    protocol = member.trial.protocol
    if not looks or not member.can[Permission.SEE_ALLOCATION]:
        return []
    if len(protocol.arms) == 1 or protocol.entry == "totals":
        return []
    try:
        return list(_blocks(looks, for_a_report=for_a_report))
    except Exception as error:
        # A broken plugin must not take the rest of the dashboard with it.
        return [Sentence(text=f"Allocation cannot be shown: {why_it_failed(error)}")]
