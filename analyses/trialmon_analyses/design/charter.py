"""Decision tables for people: sentences for a charter, tables, and maps of the counts."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from ..blocks import Axis, Block, Chart, Sentence, Series, Table
from ..monitoring.protocol import Protocol
from ..phrasing import capitalised, listed, spoken
from .boundaries import STOPS, Boundary, Ranges, Stops
from .curves import stated_rates
from .evaluation import Evaluation
from .ratio_table import ratio_table
from .stages import first_harm_check, sides_of

NONE = "–"
_MOST_SENTENCES = 12
_ACTIONS = {
    "success": "stop for success",
    "futility": "stop for futility",
    "harm": "stop for harm",
    "not_evaluated": "the rules cannot be evaluated",
}
_FINAL_ACTIONS = _ACTIONS | {name: f"declare {name}" for name in ("success", "futility", "harm")}


def in_words(ranges: Ranges, size: int) -> str:
    def one(low: int, high: int) -> str:
        if low == 0 < high:
            return "any number" if high == size else f"{high:,} or fewer"
        if high == size and low:
            return f"{low:,} or more"
        return f"{low:,}" if low == high else f"{low:,} to {high:,}"

    return ", or ".join(one(*each) for each in ranges) or NONE


def _span(first: int, last: int) -> str:
    return f"{first:,}" if first == last else f"{first:,} to {last:,}"


def _used(entries: Sequence[Stops]) -> list[str]:
    return [name for name in STOPS if any(getattr(each, name) for each in entries)]


def _cells(stops: Stops, names: Sequence[str], size: int) -> list[str]:
    return [in_words(getattr(stops, name), size) for name in names]


def _headings(names: Sequence[str]) -> list[str]:
    return [capitalised(spoken(name)) for name in names]


def counted_events(protocol: Protocol, side: int = 0) -> str:
    """What a decision table counts, on the arm or on the control."""
    where = f" on {sides_of(protocol)[side]}" if len(protocol.arms) > 1 else ""
    return f"{spoken(protocol.primary)} count{where}"


def decision_summary(protocol: Protocol, evaluation: Evaluation) -> Iterator[Block]:
    """All of a one-arm design's boundaries, or a two-arm design's at a few control rates."""
    boundaries = evaluation.boundaries
    if not boundaries or not protocol.rules:
        yield from ratio_table(protocol)
        return
    if len(protocol.arms) == 2:
        yield _compact(protocol, boundaries)
        if start := first_harm_check(protocol):
            yield Sentence(text=f"From {start:,} outcomes on, harm is also checked between looks.")
        return
    yield _one_arm(protocol, boundaries, "Decision table")
    if evaluation.harm_checks:
        yield _one_arm(protocol, evaluation.harm_checks, "Harm checks between looks")


def decision_tables(protocol: Protocol, evaluation: Evaluation) -> Iterator[Block]:
    """Every boundary in full, to print and put in a charter."""
    boundaries = evaluation.boundaries
    if len(protocol.arms) == 1 and len(boundaries) <= _MOST_SENTENCES:
        yield from (_sentence(protocol, each, each is boundaries[-1]) for each in boundaries)
    yield from decision_summary(protocol, evaluation)
    if len(protocol.arms) == 2:
        yield from (map_chart(protocol, each) for each in boundaries if _used(each.by_control))
    if boundaries:
        yield Sentence(
            text="These boundaries hold at exactly these sizes, with no outcome pending."
            " A look at other sizes is judged by the rules themselves."
        )
    yield from (Sentence(text=note) for note in evaluation.notes)


def _sentence(protocol: Protocol, boundary: Boundary, final: bool) -> Sentence:
    actions, (size,) = _FINAL_ACTIONS if final else _ACTIONS, boundary.sizes
    clauses = [
        f"{actions[name]} with {in_words(getattr(boundary, name), size)}"
        for name in _used([boundary])
    ]
    when = capitalised(protocol.looks.when(boundary.planned))
    if not clauses:
        return Sentence(text=f"{when}, no {counted_events(protocol)} gives a signal.")
    text = f"{when}, going by the {counted_events(protocol)}, {listed(clauses)}."
    if any(boundary.signal_at(events) is None for events in range(size + 1)):
        text += " Otherwise the trial is inconclusive." if final else " Otherwise continue."
    return Sentence(text=text)


def _one_arm(protocol: Protocol, boundaries: Sequence[Boundary], title: str) -> Table:
    names, rows = _used(boundaries), []
    for cells, group in groupby(boundaries, lambda each: _cells(each, names, each.sizes[0])):
        # Runs of counts share a row only where no count between them is left out.
        for _, run in groupby(enumerate(group), lambda pair: pair[1].planned - pair[0]):
            counts = [boundary.planned for _, boundary in run]
            rows.append([_span(counts[0], counts[-1]), *cells])
    return Table(
        title=f"{title}: the {counted_events(protocol)} that gives each signal",
        header=[capitalised(protocol.looks.unit()), *_headings(names)],
        rows=rows,
    )


def _compact(protocol: Protocol, boundaries: Sequence[Boundary]) -> Table:
    names = _used([column for each in boundaries for column in each.by_control])
    stated = stated_rates(protocol)
    rates = [0.1, 0.3, 0.5, 0.7, 0.9]
    if stated:
        odds = np.array([1 / 1.5, 1, 1.5]) * stated[0][1]
        rates = (odds / (1 - stated[0][1] + odds)).tolist()
    shown = np.unique(np.linspace(0, len(boundaries) - 1, _MOST_SENTENCES).round().astype(int))
    rows = [
        [
            f"{each.planned:,}",
            f"{events:,} of {control:,}",
            f"{arm:,}",
            *_cells(each.given(events), names, arm),
        ]
        for each in (boundaries[index] for index in shown)
        for arm, control in [each.sizes]
        for events in sorted({round(rate * control) for rate in rates})
    ]
    arm, control = sides_of(protocol)
    return Table(
        title=f"The {counted_events(protocol)} for each signal, at some counts on {control}",
        header=[
            capitalised(protocol.looks.unit()),
            f"On {control}",
            f"Size of {arm}",
            *_headings(names),
        ],
        rows=rows,
    )


def _regions(boundary: Boundary, signal: str) -> Iterator[tuple[list[float], list[float]]]:
    """The outline of each patch of counts that gives a signal, along the edges of its cells."""
    columns = boundary.by_control
    for rank in range(max(len(getattr(each, signal)) for each in columns)):
        ranged = [(each.control, getattr(each, signal)[rank : rank + 1]) for each in columns]
        for present, run in groupby(ranged, lambda each: bool(each[1])):
            if present:
                x, low, high = zip(
                    *(
                        (at, ranges[0][0] - 0.5, ranges[0][1] + 0.5)
                        for (first, last), ranges in run
                        for at in (first - 0.5, last + 0.5)
                    ),
                    strict=True,
                )
                yield [*x, *x[::-1], x[0]], [*low, *high[::-1], low[0]]


def map_chart(protocol: Protocol, boundary: Boundary) -> Chart:
    """One look of two arms: the regions of counts. Its table lists every count."""
    (arm, control), names = boundary.sizes, _used(boundary.by_control)
    regions = [
        Series.model_validate(
            {
                "name": spoken(signal),
                "x": x,
                "y": y,
                "style": "area",
                "colour": "muted" if signal == "not_evaluated" else signal,
                "legend": not patch,
            }
        )
        for signal in names
        for patch, (x, y) in enumerate(_regions(boundary, signal))
    ]
    when = protocol.looks.when(boundary.planned)
    return Chart(
        title=f"Which counts give which signal {when}",
        x=Axis(title=f"{capitalised(counted_events(protocol, 1))}, of {control:,}"),
        y=Axis(title=f"{capitalised(counted_events(protocol))}, of {arm:,}"),
        series=regions,
        note="Counts outside the shading give no signal.",
        table=Table(
            title=f"{capitalised(when)}: signals by the {counted_events(protocol)}, of {arm:,}",
            header=[f"On {sides_of(protocol)[1]}, of {control:,}", *_headings(names)],
            rows=[
                [_span(*each.control), *_cells(each, names, arm)] for each in boundary.by_control
            ],
        ),
    )
