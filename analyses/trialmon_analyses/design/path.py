"""The boundaries from look to look, and a live trial's path between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..blocks import Axis, Chart, Series, Table
from ..monitoring.cut import Cut
from ..monitoring.protocol import Protocol
from ..monitoring.schedule import Place
from ..phrasing import as_written, capitalised, number, spoken
from .boundaries import Stops, ranges_of
from .charter import NONE, counted_events
from .curves import stated_rates
from .evaluation import Evaluation
from .exact import obstacle
from .signal_maps import SignalMaps, SimulatedMetric
from .stages import Stage, looks_of, sides_of

_MOST_LOOKS = 100  # of those to come
_ALL_COUNTS = 1000  # the largest arm whose every count is tried; else those near the trial's are


@dataclass(frozen=True)
class _Slice:
    """A look's boundary along the arm's counts, at one count on the control."""

    #: The outcomes on the arm, and then on the control.
    sizes: Sequence[int]
    control_events: int
    rows: range
    stops: Stops


def _edges(stops: Stops, rows: range) -> Iterator[tuple[str, str, int]]:
    """The signal, side and count of each end of a range, unless the rows end there too."""
    for signal in ("success", "futility", "harm"):
        for low, high in getattr(stops, signal):
            for side, count, beyond in [("or more", low, low - 1), ("or fewer", high, high + 1)]:
                # Where futility meets another signal, that signal's line is enough.
                if beyond in rows and not (signal == "futility" and stops.signal_at(beyond)):
                    yield signal, side, count


def _height(events: Sequence[Any], sizes: Sequence[Any]) -> Any:
    """One arm's events, or the difference between two arms' observed rates."""
    if len(sizes) == 1:
        return events[0]
    return events[0] / np.maximum(sizes[0], 1) - events[1] / np.maximum(sizes[1], 1)


def _chart(
    protocol: Protocol, title: str, note: str, slices: Sequence[_Slice], path: Sequence[Series] = ()
) -> Chart:
    one_arm = len(protocol.arms) == 1
    x = [float(sum(each.sizes)) for each in slices]
    lines: dict[tuple[str, str], list[float | None]] = {}
    for place, each in enumerate(slices):
        for signal, side, count in _edges(each.stops, each.rows):
            height = float(_height([count, each.control_events], each.sizes))
            lines.setdefault((signal, side), [None] * len(slices))[place] = height
    series = [
        Series.model_validate(
            {
                "name": f"{signal}: at or {'above' if side == 'or more' else 'below'}",
                "x": x,
                "y": line,
                "style": "threshold",
                "colour": signal,
            }
        )
        for (signal, side), line in sorted(lines.items())
    ]

    def cell(value: float | None) -> str:
        return NONE if value is None else f"{value:,.0f}" if one_arm else number(value)

    tabled = [*series, *path[-1:]]
    columns = [[*each.y, *[None] * (len(x) - len(each.y))] for each in tabled]
    rates = " minus ".join(sides_of(protocol))
    height_title = (
        counted_events(protocol)
        if one_arm
        else f"observed {spoken(protocol.primary)} rate, {rates}"
    )
    return Chart(
        title=title,
        x=Axis(title="Outcomes"),
        y=Axis(title=capitalised(height_title if one_arm else f"rate, {rates}")),
        series=[*series, *path],
        note=note,
        table=Table(
            title=f"{title}: {height_title}",
            header=["Outcomes", *(capitalised(each.name) for each in tabled)],
            rows=[[f"{at:,.0f}", *map(cell, row)] for at, *row in zip(x, *columns, strict=True)],
        ),
    )


def boundaries_chart(protocol: Protocol, evaluation: Evaluation) -> Chart | None:
    """With two arms, they are drawn for the first scenario's rate on the control."""
    if not evaluation.boundaries or not protocol.rules:
        return None
    stated = stated_rates(protocol)
    rate, slices = stated[0][-1] if stated else 0.5, []
    for each in evaluation.boundaries:
        events = round(rate * sum(each.sizes[1:]))
        slices.append(_Slice(each.sizes, events, range(each.sizes[0] + 1), each.given(events)))
    note = (
        f"Drawn for an observed rate of {as_written(round(rate, 4))} on {sides_of(protocol)[-1]}."
    )
    return _chart(protocol, "Where the trial stops", note * (len(protocol.arms) > 1), slices)


def path_chart(protocol: Protocol, held: Sequence[tuple[Place, Cut]]) -> Chart | None:
    """A trial's looks so far, in order, on its boundaries. This shows closed results.

    None if the design has no boundaries in counts. It runs the plugins, so it is work for a worker.
    """
    if not held or not protocol.rules or obstacle(protocol):
        return None
    stages, maps = looks_of(protocol, held), SignalMaps(protocol)
    order = [protocol.arms.index(arm) for arm in sides_of(protocol)]

    def counts(totals: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        return [totals[arm].events for arm in order], [totals[arm].known for arm in order]

    def line(name: str, style: str, events: Sequence[Any], sizes: Sequence[Any]) -> Series:
        x, y = (np.asarray(each, float).tolist() for each in (sum(sizes), _height(events, sizes)))
        colour = "ink" if style == "points" else "muted"
        return Series.model_validate(
            {"name": name, "x": x, "y": y, "style": style, "colour": colour}
        )

    events, sizes = np.array([counts(cut.primary) for _, cut in held]).transpose(1, 2, 0)
    rates = (events / np.maximum(sizes, 1)).T.tolist()
    to_come = stages[len(held) :]
    drawn = [*stages[: len(held)], *to_come[:: -(len(to_come) // _MOST_LOOKS + 1)][::-1]]
    try:
        slices = [
            _slice(maps, each, rates[min(at, len(held) - 1)]) for at, each in enumerate(drawn)
        ]
    except SimulatedMetric:
        return None
    running = counts(held[-1][1].path) if held[-1][1].path else (list(events), list(sizes))
    path = [
        line("the path", "path", *running),
        line("at the looks", "points", list(events), list(sizes)),
    ]
    note = "Boundaries are at the real sizes for looks held, and at the planned sizes for the rest."
    if len(order) == 2:
        note += f" Those to come assume that the rate on {sides_of(protocol)[1]} stays as it is."
    return _chart(protocol, "The trial's path and its boundaries", note, slices, path)


def _slice(maps: SignalMaps, stage: Stage, rates: Sequence[float]) -> _Slice:
    arm, control = stage.known
    rows, events = range(arm + 1), round(rates[-1] * control)
    if arm > _ALL_COUNTS:
        rows = stage.window(((min(rates), max(rates)), (0, 0)))[0]
    codes = maps.at(stage, (rows, range(events, events + 1))).obeyed
    stops = Stops.model_validate(next(ranges_of(codes, rows.start)))
    return _Slice(stage.known[: len(rates)], events, rows, stops)
