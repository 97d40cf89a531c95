"""A tipping point in words, and its map."""

from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np

from trialmon_analyses.blocks import Axis, Colour, Map, Pin, Zone
from trialmon_analyses.monitoring import Block, Sentence, Signal, Table
from trialmon_analyses.phrasing import as_written, capitalised, listed, spoken

from .tipping import SIGNALS, Point, Tipping

COLOURS: dict[Signal, Colour] = {
    Signal.SUCCESS: "success",
    Signal.FUTILITY: "futility",
    Signal.HARM: "harm",
    Signal.DROP: -0.8,
    Signal.NOT_EVALUATED: "ink",
}


def of_missing(tipping: Tipping) -> Iterator[Block]:
    missing, question = tipping.missing, tipping.missing.context.question
    if missing.obstacle:
        yield Sentence(text=missing.obstacle)
        return

    def falling(point: Point) -> str:
        sides = [(index, side) for index, side in enumerate(missing.sides) if side.count]
        each = (f"{missing.falling(index, point[index])} on {side.arm}" for index, side in sides)
        return missing.shown(listed(each))

    where = f" on {listed(question.arms)}" * (len(question.protocol.arms) > 2)
    said = f"{missing.how_many(sum(side.count for side in missing.sides))}{where}."
    said = f"{said} {missing.assumption()}".rstrip()
    now, pins = spoken(tipping.signal_now), {"Like the known outcomes": tipping.expected}
    if tipping.nearest is None:
        said += f" Nowhere on the map does the signal change from {now}."
    else:
        point, then = tipping.nearest
        said += missing.like_the_known(falling(tipping.expected))
        if steps := tipping.distance(point):
            pins["Nearest change"] = point
            said += (
                f" It would take {'about ' * (not tipping.is_thorough)}{missing.departure(steps)}"
                f" to change the signal from {now} to {spoken(then)}: {falling(point)}."
            )
        else:
            said += f" That alone would change the signal from {now} to {spoken(then)}."
    yield Sentence(text=said)
    yield _map(tipping, pins)


def _note(tipping: Tipping) -> str:
    question = tipping.missing.context.question
    notes = ["This look's rules, with every missing outcome filled in."]
    if len(question.protocol.arms) > 2:
        notes.append("The signal is the whole trial's, and the other arms stay as they are.")
    if any(len(own) <= side.last for own, side in zip(tipping.tried, tipping.sides, strict=True)):
        notes.append("The map and its table try evenly spaced values, not every one.")
    if SIGNALS.index(Signal.NOT_EVALUATED) in tipping.cells:
        notes.append("Where not evaluated, a metric has no value or is too close to call.")
    return " ".join(notes)


def _map(tipping: Tipping, pins: Mapping[str, Point]) -> Map:
    missing = tipping.missing
    titles = [missing.title(index) for index in range(len(missing.sides))]

    def value(index: int, step: int) -> float:
        return missing.value(index, step) if index < len(titles) else 0

    columns, rows = (
        [value(i, step) for step in own.tolist()] for i, own in enumerate(tipping.tried)
    )
    present, cells = np.unique(tipping.cells, return_inverse=True)
    signals = [SIGNALS[each] for each in present]
    grid: list[list[int]] = [row.tolist() for row in cells.reshape(tipping.cells.shape)]

    def stretches(row: list[int], zone: int) -> str:
        runs = groupby(zip(row, map(as_written, columns), strict=True), lambda pair: pair[0])
        own = [[each for _, each in run] for which, run in runs if which == zone]
        return ", ".join(run[0] + f" to {run[-1]}" * (len(run) > 1) for run in own) or "never"

    compared = len(titles) == 2
    return Map(
        title="The signal, for each way that the missing outcomes could fall",
        x=Axis(title=titles[0]),
        y=Axis(title=titles[1]) if compared else Axis(title="", ticks=False),
        columns=columns,
        rows=rows,
        zones=[Zone(name=capitalised(spoken(s)), colour=COLOURS.get(s, "muted")) for s in signals],
        cells=grid,
        pins=[Pin(name=name, x=value(0, x), y=value(1, y)) for name, (x, y) in pins.items()],
        note=_note(tipping),
        table=Table(
            title=f"{titles[0]}: the values that give each signal",
            header=titles[1:] + [capitalised(spoken(each)) for each in signals],
            rows=[
                [as_written(at)] * compared + [stretches(row, zone) for zone in range(len(signals))]
                for at, row in zip(rows, grid, strict=True)
            ],
        ),
    )
