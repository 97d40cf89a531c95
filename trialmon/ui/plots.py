"""Any drawn block as a Plotly figure. Forests and maps borrow a chart's frame."""

import math
from collections.abc import Iterator
from html import escape
from itertools import groupby, pairwise

from trialmon_analyses.blocks import Axis, Chart, Forest, Map, Mark, Span
from trialmon_analyses.phrasing import as_written

from .colours import DISTINCT, NAMED, rgb
from .figures import Spec, figure

Plotted = Chart | Forest | Map
#: In pixels.
FOREST_ROW, STRIP = 27, 34
LONGEST_NAME = 28
HATCHES: dict[object, str] = {"success": "\\", "futility": "/", "harm": "x", "muted": ""}


def _text(words: str) -> str:
    return escape(words, quote=False)


def _frame(block: Forest | Map, y: Axis, marks: list[Mark]) -> Spec:
    empty = Chart(title=block.title, x=block.x, y=y, series=[], marks=marks, table=block.table)
    layout: Spec = figure(empty)["layout"]
    return layout | {"hovermode": "closest", "showlegend": True}


def _forest_traces(forest: Forest, index: int, view: tuple[float, float]) -> Iterator[Spec]:
    bold = index == len(forest.series) - 1
    colour, name = DISTINCT[0] if bold else NAMED["muted"], _text(forest.series[index])
    shift = 0.34 * (index - (len(forest.series) - 1) / 2)
    drawn = [
        (place + shift * (not row.overall), span, row)
        for place, row in enumerate(forest.rows)
        if (span := row.spans[index])
    ]

    def seen(x: float) -> float:
        return min(max(x, view[0]), view[1])

    shared = {"name": name, "showlegend": False, "hoverinfo": "skip", "cliponaxis": False}
    yield shared | {
        "mode": "lines",
        "x": [x for _, span, _ in drawn for x in (seen(span.low), seen(span.high), None)],
        "y": [each for y, _, _ in drawn for each in (y, y, None)],
        "line": {"color": colour, "width": 2.25 if bold else 1},
    }
    for side, edge in zip(("left", "right"), view, strict=True):
        cut = [
            y for y, span, _ in drawn if (span.low < edge if side == "left" else span.high > edge)
        ]
        marker = {"symbol": f"triangle-{side}", "color": colour, "size": 6}
        yield shared | {"mode": "markers", "x": [edge] * len(cut), "y": cut, "marker": marker}
    inside = [each for each in drawn if seen(each[1].value) == each[1].value]
    symbol = "square" if bold else ["circle-open", "triangle-up-open", "x-open"][index % 3]
    yield {
        "name": name,
        "mode": "markers",
        "x": [span.value for _, span, _ in inside],
        "y": [y for y, _, _ in inside],
        "marker": {
            "color": colour,
            "symbol": ["diamond" if row.overall else symbol for _, _, row in inside],
            "size": [13 if row.overall else 7 for _, _, row in inside],
            "opacity": 1,
            "line": {"width": 0 if bold else 1.25},
        },
        "customdata": [_text(f"{row.name}: {span.label}") for _, span, row in inside],
        "hovertemplate": "%{customdata}",
        "cliponaxis": False,
    }


def log_ticks(low: float, high: float) -> Spec:
    """Plotly labels a log axis's minor ticks 2 and 5 in every decade, which misleads."""
    decades = math.log10(high / low)
    firsts = [1] if decades > 3 else [1, 2, 5] if decades > 1 else [1, 1.5, 2, 3, 5, 7]
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [first * 10.0**power for power in powers for first in firsts]
    labels = {"tickvals": ticks, "ticktext": [as_written(each) for each in ticks]}
    return {"range": [math.log10(low), math.log10(high)]} | (labels if decades > 0.5 else {})


def _forest(forest: Forest) -> Spec:
    spans: list[Span] = [span for row in forest.rows for span in row.spans if span]
    ends = [end for span in spans for end in (span.low, span.high)] + [m.x for m in forest.marks]
    view = forest.view or (min(ends, default=0.5), max(ends, default=2.0))
    layout = _frame(forest, Axis(title=""), forest.marks)
    layout["xaxis"] |= (
        log_ticks(*view) if forest.x.scale == "log" else {"range": view, "dtick": None}
    )
    names = [
        _text(row.name if len(row.name) <= LONGEST_NAME else row.name[: LONGEST_NAME - 1] + "…")
        for row in forest.rows
    ]
    layout["yaxis"] |= {
        "range": [len(names) - 0.4, -0.6],
        "tickvals": list(range(len(names))),
        "ticktext": [
            f"<b>{name}</b>" if row.overall else name
            for name, row in zip(names, forest.rows, strict=True)
        ],
        "showgrid": False,
    }
    stripe = {"type": "rect", "layer": "below", "xref": "paper", "x0": 0, "x1": 1}
    stripe |= {"fillcolor": "#f3f5f7", "line": {"width": 0}}
    layout["shapes"] += [stripe | {"y0": y - 0.5, "y1": y + 0.5} for y in range(0, len(names), 2)]
    indices = range(len(forest.series))
    data = [trace for index in indices for trace in _forest_traces(forest, index, view)]
    return {"data": data, "layout": layout}


def _edges(middles: list[float]) -> list[float]:
    return [middles[0] - 0.5, *((a + b) / 2 for a, b in pairwise(middles)), middles[-1] + 0.5]


def _outlines(block: Map, zone: int) -> Iterator[tuple[float | None, float | None]]:
    """A rectangle for each run of the zone's cells along a row."""
    xs, ys = _edges(block.columns), _edges(block.rows)
    for (low, high), cells in zip(pairwise(ys), block.cells, strict=True):
        for own, run in groupby(range(len(cells)), cells.__getitem__):
            if own == zone:
                columns = list(run)
                left, right = xs[columns[0]], xs[columns[-1] + 1]
                yield from [(left, low), (right, low), (right, high), (left, high), (None, None)]


def _map(block: Map) -> Spec:
    data: list[Spec] = []
    for index, zone in enumerate(block.zones):
        corners, colour = list(_outlines(block, index)), rgb(zone.colour)
        pale = "#" + "".join(f"{round(204 + each / 5):02x}" for each in bytes.fromhex(colour[1:]))
        hatch = HATCHES.get(zone.colour, ".|-+"[index % 4])
        data.append(
            {
                "name": _text(zone.name),
                "x": [x for x, _ in corners],
                "y": [y for _, y in corners],
                "mode": "none",
                "fill": "toself",
                "fillcolor": pale,
                "fillpattern": {
                    "shape": hatch,
                    "bgcolor": pale,
                    "fgcolor": colour,
                    "solidity": 0.12,
                },
                "hoveron": "fills",
            }
        )
    for index, pin in enumerate(block.pins):
        marker = {
            "symbol": ["circle", "x", "diamond"][index % 3],
            "size": 12,
            "color": NAMED["ink"],
        }
        marker["line"] = {"color": "white", "width": 1.5}
        at = {"x": [pin.x], "y": [pin.y], "cliponaxis": False}
        data.append({"name": _text(pin.name), "mode": "markers", "marker": marker} | at)
    layout = _frame(block, block.y, [])
    for axis, middles in (("xaxis", block.columns), ("yaxis", block.rows)):
        edges = _edges(middles)
        layout[axis] |= {"range": [edges[0], edges[-1]], "showgrid": False}
        if len(middles) <= 8:
            layout[axis]["tickvals"] = middles
    return {"data": data, "layout": layout}


def _chart(chart: Chart) -> Spec:
    drawn = figure(chart)
    layout = drawn["layout"]
    below = {"yref": "paper", "y": 0, "yanchor": "top", "showarrow": False}
    for index, strip in enumerate(chart.strips):
        down = -52 - STRIP * index
        name = {"text": f"<b>{_text(strip.name)}</b>", "xref": "paper", "x": 0, "xanchor": "left"}
        layout["annotations"].append(below | name | {"yshift": down, "font": {"size": 11}})
        layout["annotations"] += [
            below | {"text": _text(label), "x": x, "xanchor": "center", "yshift": down - 15}
            for x, label in zip(strip.x, strip.labels, strict=True)
        ]
        layout["xaxis"]["tickvals"] = strip.x
        layout["margin"]["b"] = 2 * STRIP - down
    return drawn


def plot(block: Plotted) -> Spec:
    if isinstance(block, Chart):
        return _chart(block)
    return _forest(block) if isinstance(block, Forest) else _map(block)


def height_of(block: Plotted) -> str:
    """As CSS, where the stylesheet's height will not do."""
    if isinstance(block, Forest):
        return f"{120 + FOREST_ROW * len(block.rows)}px"
    if isinstance(block, Map):
        return "170px" if len(block.rows) == 1 else "380px"
    return f"{340 + STRIP * len(block.strips)}px" if block.strips else ""
