"""A chart block as a Plotly figure, in plain dicts: Plotly's own classes are too slow."""

import math
from html import escape
from typing import Any

from trialmon_analyses.blocks import Axis, Chart, Series
from trialmon_analyses.phrasing import as_written, power_of_ten

from .colours import DISTINCT, NAMED, rgb

Spec = dict[str, Any]
GRID, FONT = "#e8ecf0", "Inter, system-ui, -apple-system, Segoe UI, sans-serif"
DASHES = ["solid", "dash", "dot", "dashdot", "longdash"]
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star"]
#: Each signal has its own dash, marker and hatching, wherever it is drawn.
SIGNAL_RANKS: dict[object, int] = {"success": 0, "futility": 1, "harm": 2}
#: Past this many points, markers crowd out their line.
MOST_MARKERS = 40


def _text(words: str) -> str:
    """Plotly reads tags and links in any label, so users' text is escaped."""
    return escape(words, quote=False)


def _pale(colour: str) -> str:
    return f"rgba({','.join(map(str, bytes.fromhex(colour[1:])))},0.2)"


def _style(series: Series, colour: str, rank: int) -> Spec:
    """Colour is never the only cue: lines differ in dash and marker; bad regions are hatched."""
    rank, is_signal = SIGNAL_RANKS.get(series.colour, rank), series.colour in SIGNAL_RANKS
    line = {"color": colour, "width": 2.25, "dash": DASHES[rank % len(DASHES)]}
    outline = {"color": "white", "width": 1}
    marker = {"color": colour, "size": 9, "symbol": SYMBOLS[rank % len(SYMBOLS)], "line": outline}
    bad = isinstance(series.colour, float) and series.colour < 0
    by_rank = series.colour is None or is_signal
    shape = "/" if bad else ["", "/", ".", "\\", "x"][rank % 5] if by_rank else ""
    hatch = {
        "shape": shape,
        "bgcolor": colour,
        "fgcolor": "white",
        "fgopacity": 0.35,
        "size": 7,
        "solidity": 0.12,
    }
    fill = {"mode": "lines", "line": outline, "fillcolor": colour, "fillpattern": hatch}
    if is_signal and series.style == "area":
        # A region of a map: pale, so that the grid shows through, and outlined.
        pale = hatch | {"bgcolor": _pale(colour), "fgcolor": colour, "fgopacity": 0.5}
        edge = {"color": colour, "width": 1}
        region = {"line": edge, "fillcolor": _pale(colour), "fillpattern": pale}
        return fill | region | {"fill": "toself", "hoverinfo": "skip"}
    bars = {"type": "bar", "marker": {"color": colour, "pattern": hatch}}
    marked = "lines+markers" if len(series.x) <= MOST_MARKERS else "lines"
    styles: dict[str, Spec] = {
        "line": {"mode": marked, "line": line, "marker": marker, "cliponaxis": False},
        "step": {"mode": "lines", "line": line | {"shape": "hv"}},
        "path": {
            "mode": "lines",
            "line": line | {"width": 1.5},
            "opacity": 0.55,
            "hoverinfo": "skip",
        },
        "points": {"mode": "markers", "marker": marker, "cliponaxis": False},
        "threshold": {
            "mode": marked,
            "line": {"color": colour, "width": 1.25, "dash": "dot"},
            "marker": {"symbol": "line-ew", "size": 13, "line": {"color": colour, "width": 2.5}},
            "cliponaxis": False,
        },
        "area": fill | {"fill": "tozeroy", "hoverinfo": "skip"},
        # One look alone has no width to fill.
        "stack": fill | {"stackgroup": "all"} if len(series.x) > 1 else bars,
        "bars": bars,
    }
    return styles[series.style]


def _trace(series: Series, rank: int) -> Spec:
    colour = DISTINCT[rank % len(DISTINCT)] if series.colour is None else rgb(series.colour)
    x = [_text(each) if isinstance(each, str) else each for each in series.x]
    trace: Spec = {"name": _text(series.name), "x": x, "y": series.y, "showlegend": series.legend}
    if series.labels:
        trace |= {
            "customdata": [_text(each) for each in series.labels],
            "hovertemplate": "%{customdata}",
        }
    return trace | _style(series, colour, rank)


def _axis(axis: Axis) -> Spec:
    scale: dict[str, Spec] = {
        "probability": {"range": [0, 1], "dtick": 0.25},
        "log": {"type": "log", "minorloglabels": "complete", "nticks": 5},
        "date": {"type": "date"},
        "category": {"type": "category"},
    }
    return {
        "title": {"text": _text(axis.title), "standoff": 10, "font": {"size": 12}},
        "showticklabels": axis.ticks,
        "showgrid": axis.ticks,
        "gridcolor": GRID,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        "separatethousands": True,
        "exponentformat": "none",
        "ticklabelstandoff": 6,
    } | scale.get(axis.scale, {})


def _powers_of_ten(chart: Chart) -> Spec:
    """Ticks for values that are logarithms. They fall on the bands' edges while there is room."""
    values = [value for series in chart.series for value in series.y if value is not None]
    low, high = min([-1.5, *values]), max([1.5, *values])
    low, high = low - 0.08 * (high - low), high + 0.08 * (high - low)
    ticks = sorted(
        {0.0} | {end for each in chart.bands for end in (each.low, each.high) if abs(end) < 9}
    )
    labels = [as_written(round(10**at)) if at >= 0 else f"1/{round(10**-at):,}" for at in ticks]
    if high - low > 9:
        step = math.ceil((high - low) / 7)
        ticks = [float(at) for at in range(math.ceil(low / step) * step, math.ceil(high), step)]
        labels = [power_of_ten(at) for at in ticks]
    return {"range": [low, high], "tickvals": ticks, "ticktext": labels, "showgrid": False}


def _decoration(chart: Chart, view: list[float] | None) -> Spec:
    """Bands behind the data and marks in front of it, each with its name."""
    shapes, notes = [], []
    small = {"showarrow": False, "font": {"size": 11, "color": "#4a5866"}}
    for band in chart.bands:
        low, high = (
            (max(band.low, view[0]), min(band.high, view[1])) if view else (band.low, band.high)
        )
        if low < high:
            across = {"xref": "paper", "x0": 0, "x1": 1, "y0": low, "y1": high}
            paint = {"fillcolor": rgb(band.colour), "opacity": 0.22, "line": {"width": 0}}
            shapes.append({"type": "rect", "layer": "below", **across, **paint})
        if low < high and (not view or high - low > 0.05 * (view[1] - view[0])):
            beside = {"xref": "paper", "x": 1, "xanchor": "left", "y": (low + high) / 2}
            notes.append({"text": _text(band.name), "xshift": 6, **beside, **small})
    for mark in {each.x: each for each in chart.marks}.values():
        line = {"color": NAMED["ink"], "width": 1, "dash": "dot"}
        shapes.append(
            {
                "type": "line",
                "yref": "paper",
                "x0": mark.x,
                "x1": mark.x,
                "y0": 0,
                "y1": 1,
                "line": line,
            }
        )
        x = math.log10(mark.x) if chart.x.scale == "log" else mark.x
        notes.append(
            {
                "text": _text(mark.name),
                "x": x,
                "yref": "paper",
                "y": 1,
                "yanchor": "bottom",
                **small,
            }
        )
    return {"shapes": shapes, "annotations": notes}


def figure(chart: Chart) -> Spec:
    names = list(dict.fromkeys(each.name for each in chart.series if each.colour is None))
    ranks = {name: rank for rank, name in enumerate(names)}
    x, y = (
        _axis(chart.x) | {"showgrid": False, "showline": True, "linecolor": "#b9c2cb"},
        _axis(chart.y),
    )
    if chart.y.scale == "log10":
        y |= _powers_of_ten(chart)
    if len({at for each in chart.series if each.style == "line" for at in each.x}) == 1:
        # Or the axis shrinks to fractions around a single look.
        x["rangemode"] = "tozero"
    stacked = any(each.style == "stack" for each in chart.series)
    layout = {
        "xaxis": x,
        "yaxis": y,
        "font": {"family": FONT, "size": 12, "color": "#3b4856"},
        "margin": {"l": 10, "r": 125 if chart.bands else 28, "t": 24, "b": 10},
        "legend": {
            "orientation": "h",
            "x": 0,
            "yref": "container",
            "y": 0,
            "yanchor": "bottom",
            "traceorder": "normal",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "showlegend": len({each.name for each in chart.series if each.legend}) > 1,
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1, "bgcolor": "white"},
        "barmode": "stack" if stacked else "group",
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        **_decoration(chart, y.get("range")),
    }
    return {
        "data": [_trace(each, ranks.get(each.name, 0)) for each in chart.series],
        "layout": layout,
    }
