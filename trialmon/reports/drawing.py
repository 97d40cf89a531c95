"""A chart for paper, drawn from the dashboard's own Plotly figure so that the two cannot differ.

Shapes become SVG. Words stay data, with their places, for the typesetter to set. A plotting library
would take longer to import than the whole report takes to make.
"""

import math
from collections.abc import Iterator
from html import unescape
from itertools import groupby, pairwise
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from trialmon.ui.figures import GRID, Spec
from trialmon.ui.plots import STRIP, Plotted, plot
from trialmon_analyses.blocks import Forest, Map

from .pen import Pen, Point
from .scales import Scale

#: In the figure's pixels. The width is that of the page's text.
WIDTH, TOP, LETTER = 680, 22, 6.4
SWATCH = 26, 12


def _plot_height(block: Plotted) -> int:
    if isinstance(block, Forest):
        # However many rows it has, it must fit on a page.
        return min(760, max(40, (12 + 7 * len(block.series)) * len(block.rows)))
    if isinstance(block, Map):
        return 44 if len(block.rows) == 1 else 250
    return 175


def _words(text: str) -> tuple[str, bool]:
    """Plotly's markup undone: the words, and whether they are bold."""
    return unescape(text.removeprefix("<b>").removesuffix("</b>")), text.startswith("<b>")


def _width(words: str) -> float:
    return LETTER * sum(1 + (east_asian_width(each) in "WF") for each in words)


def _is_bar(trace: Spec) -> bool:
    return trace.get("type") == "bar"


def _stacked(traces: list[Spec], barmode: str) -> Iterator[Spec]:
    """Each trace with the `base` that it stands on, and its `y` raised by as much."""
    heights: dict[Any, float] = {}
    for trace in traces:
        if "stackgroup" in trace or (_is_bar(trace) and barmode == "stack"):
            base = [heights.get(x, 0.0) for x in trace["x"]]
            tops = [low + (y or 0.0) for low, y in zip(base, trace["y"], strict=True)]
            heights |= zip(trace["x"], tops, strict=True)
            yield trace | {"base": base, "y": tops}
        elif _is_bar(trace) or trace.get("fill") == "tozeroy":
            yield trace | {"base": [0.0] * len(trace["x"])}
        else:
            yield trace


def _runs(points: list[Point]) -> list[list[Point]]:
    """The stretches between gaps."""
    grouped = groupby(points, lambda point: math.isfinite(point[0] + point[1]))
    return [list(run) for drawn, run in grouped if drawn]


def _stepped(run: list[Point]) -> list[Point]:
    return [run[0], *(p for (_, y), after in pairwise(run) for p in ((after[0], y), after))]


class Drawing:
    def __init__(self, block: Plotted) -> None:
        figure = plot(block)
        self.layout: Spec = figure["layout"]
        self.traces = list(_stacked(figure["data"], self.layout["barmode"]))
        self.bars = [each for each in self.traces if _is_bar(each)]
        self.pen, self.labels = Pen(), list[Spec]()
        self.x, self.y = self._scales()
        widest = max((_width(_words(text)[0]) for _, text in self.y.ticks), default=0)
        self.bottom = TOP + _plot_height(block)
        # The title of the vertical axis wraps at the chart's height.
        title = _width(self.y.axis["title"]["text"])
        self.title_width = 14 * min(3, math.ceil(title / (self.bottom + TOP)))
        self.left: float = 16 + widest + self.title_width
        self.right: float = WIDTH - self.layout["margin"]["r"]
        strips = len(block.strips) if block.kind == "chart" else 0
        self.height = self.bottom + 42 + (STRIP * strips + 8) * bool(strips)

    def _scales(self) -> tuple[Scale, Scale]:
        xs = [x for trace in self.traces for x in trace["x"]]
        xs += [each["x0"] for each in self.layout["shapes"] if each["type"] == "line"]
        ys = [y for trace in self.traces for y in trace["y"]]
        filled = [each for each in self.traces if "base" in each]
        x = Scale.of(self.layout["xaxis"], xs, padded=not filled, from_zero=False)
        if self.bars and not x.categories and "range" not in x.axis:
            x.low, x.high = x.low - self._slot(x) / 2, x.high + self._slot(x) / 2
        return x, Scale.of(self.layout["yaxis"], ys, padded=True, from_zero=bool(filled))

    def _slot(self, scale: Scale) -> float:
        """The room for the bars at one value."""
        numbers = {scale.number(x) for each in self.bars for x in each["x"]}
        places = sorted(filter(math.isfinite, numbers))
        return float(np.diff(places).min()) if len(places) > 1 else (scale.high - scale.low) / 6

    def _across(self, number: float) -> float:
        return self.left + self.x.share(number) * (self.right - self.left)

    def _up(self, number: float) -> float:
        return self.bottom - self.y.share(number) * (self.bottom - TOP)

    def _points(self, xs: list[Any], ys: list[Any]) -> list[Point]:
        pairs = zip(map(self.x.number, xs), map(self.y.number, ys), strict=False)
        return [(self._across(x), self._up(y)) for x, y in pairs]

    def _label(self, text: str, x: float, y: float, anchor: str, room: float = WIDTH) -> None:
        words, bold = _words(text)
        if (width := _width(words)) > room and len(words) > 4:
            words = words[: max(3, int(len(words) * room / width) - 1)] + "…"
        self.labels.append({"text": words, "x": x, "y": y, "anchor": anchor, "bold": bold})

    def _axes(self) -> None:
        for at, text in self.y.ticks:
            self._label(text, self.left - 7, self._up(at), "right")
            if self.y.axis["showgrid"]:
                rule = [(self.left, self._up(at)), (self.right, self._up(at))]
                self.pen.line([rule], {"color": GRID})
        ticks, edge = self.x.ticks, {"color": self.x.axis["linecolor"]}
        room = (self.right - self.left) / len(ticks) if ticks and self.x.categories else WIDTH
        for at, text in ticks:
            x = self._across(at)
            self._label(text, x, self.bottom + 13, "center", room)
            self.pen.line([[(x, self.bottom), (x, self.bottom + 4)]], edge)
        self.pen.line([[(self.left, self.bottom), (self.right, self.bottom)]], edge)
        middle = (self.left + self.right) / 2
        self._label(self.x.axis["title"]["text"], middle, self.bottom + 32, "center")
        x, y = self.title_width / 2, (TOP + self.bottom) / 2
        self._label(self.y.axis["title"]["text"], x, y, "upright", 3 * self.bottom)

    def _shape(self, pen: Pen, shape: Spec) -> None:
        if shape["type"] == "line":
            x = self._across(self.x.number(shape["x0"]))
            pen.line(_runs([(x, TOP), (x, self.bottom)]), shape["line"])
            return
        corners = (self.left, self._up(shape["y0"])), (self.right, self._up(shape["y1"]))
        pen.box(*corners, shape["fillcolor"], {}, shape.get("opacity", 1))

    def _notes(self) -> None:
        taken: list[tuple[float, float, float]] = []
        start = len(self.labels)
        for note in reversed(self.layout["annotations"]):
            on_paper = note.get("xref") == "paper"
            x = (self.left, self.right)[note["x"]] if on_paper else self._across(note["x"])
            y = (self.bottom, TOP)[note["y"]] if "yref" in note else self._up(note["y"])
            x += note.get("xshift", 0)
            y += {"top": 7, "bottom": -9}.get(note.get("yanchor"), 0) - note.get("yshift", 0)
            half = _width(note["text"]) / 2
            # Of names that would overlap, the last is kept.
            crowded = any(abs(x - a) < half + b and abs(y - c) < 9 for a, b, c in taken)
            if not crowded and 0 <= x <= WIDTH:
                taken.append((x, half, y))
                x = x if on_paper else min(max(x, half), WIDTH - half)
                self._label(note["text"], x, y, note.get("xanchor", "center"))
        self.labels[start:] = reversed(self.labels[start:])

    def _bars(self, pen: Pen, trace: Spec) -> None:
        width = 0.8 * (self._across(self._slot(self.x)) - self._across(0))
        abreast = len(self.bars) if self.layout["barmode"] == "group" else 1
        start = width * (self.bars.index(trace) % abreast / abreast - 0.5)
        ends = (self._points(trace["x"], trace[key]) for key in ("y", "base"))
        for (x, top), (_, foot) in zip(*ends, strict=True):
            if math.isfinite(x + top):
                corners = (
                    (x + start, top),
                    (x + start + width / abreast, np.fmin(foot, self.bottom)),
                )
                pen.box(*corners, trace["marker"]["color"], trace["marker"]["pattern"])

    def _trace(self, pen: Pen, trace: Spec) -> None:
        runs = _runs(self._points(trace["x"], trace["y"]))
        if "base" in trace:
            floor = _runs(self._points(trace["x"], trace["base"]))
            outline = [p for run in runs for p in run] + [p for run in floor for p in run][::-1]
            pen.fill([outline], trace["fillcolor"], trace["fillpattern"])
        elif "fill" in trace:
            pen.fill(runs, trace["fillcolor"], trace["fillpattern"])
        if "lines" in trace["mode"]:
            runs = list(map(_stepped, runs)) if trace["line"].get("shape") == "hv" else runs
            pen.line(runs, trace["line"], trace.get("opacity", 1))

    def _markers(self, trace: Spec) -> None:
        for index, (x, y) in enumerate(self._points(trace["x"], trace["y"])):
            if self.left - 1 <= x <= self.right + 1 and TOP - 1 <= y <= self.bottom + 1:
                self.pen.marker((x, y), trace["marker"], index)

    def _legend(self) -> list[Spec]:
        named = [each for each in self.traces if each.get("showlegend", True) and each["x"]]
        keys = dict.fromkeys((_words(each["name"])[0], _swatch(each)) for each in named)
        shown = keys if self.layout["showlegend"] else {}
        return [{"name": name, "svg": svg} for name, svg in shown]

    def as_data(self) -> Spec:
        self._axes()
        inner, shapes = Pen(), self.layout["shapes"]
        for shape in (each for each in shapes if "layer" in each):
            self._shape(inner, shape)
        for trace in self.traces:
            (self._bars if _is_bar(trace) else self._trace)(inner, trace)
        for shape in (each for each in shapes if "layer" not in each):
            self._shape(inner, shape)
        self.pen.within((self.left - 1, TOP - 1), (self.right + 1, self.bottom + 1), inner)
        for trace in (each for each in self.traces if "markers" in each.get("mode", "")):
            self._markers(trace)
        self._notes()
        size = {"width": WIDTH, "height": self.height, "left": self.left}
        svg = self.pen.svg(WIDTH, self.height)
        return size | {"svg": svg, "labels": self.labels, "legend": self._legend()}


def _swatch(trace: Spec) -> str:
    pen, (width, height) = Pen(), SWATCH
    if _is_bar(trace):
        pen.box((6, 0), SWATCH, trace["marker"]["color"], trace["marker"]["pattern"])
    elif "fillcolor" in trace:
        pen.box((6, 0), SWATCH, trace["fillcolor"], trace["fillpattern"])
    else:
        if "lines" in trace["mode"]:
            pen.line([[(0, height / 2), (width, height / 2)]], trace["line"])
        if "markers" in trace["mode"]:
            pen.marker((width / 2, height / 2), trace["marker"])
    return pen.svg(width, height)
