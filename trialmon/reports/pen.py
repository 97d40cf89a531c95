"""Plotly's lines, markers and hatchings as SVG. No text goes in, so there is none to escape."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from trialmon.ui.figures import Spec

Point = tuple[float, float]
DASHES = {"dash": "8 5", "dot": "2 3", "dashdot": "8 3 2 3", "longdash": "14 5"}
#: Outlines within the square from -1 to 1.
SYMBOLS = {
    "circle": "M1 0A1 1 0 1 1 -1 0A1 1 0 1 1 1 0Z",
    "square": "M-1 -1H1V1H-1Z",
    "diamond": "M0 -1.3L1.3 0L0 1.3L-1.3 0Z",
    "triangle-up": "M0 -1.2L1.2 .8H-1.2Z",
    "triangle-down": "M0 1.2L1.2 -.8H-1.2Z",
    "triangle-left": "M-1.2 0L.8 1.2V-1.2Z",
    "triangle-right": "M1.2 0L-.8 1.2V-1.2Z",
    "cross": "M-.4 -1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z",
    "x": "M0 -.5L.6 -1.1L1.1 -.6L.5 0L1.1 .6L.6 1.1L0 .5L-.6 1.1L-1.1 .6L-.5 0L-1.1 -.6L-.6 -1.1Z",
    "star": "M0 -1.3L.8 1.1L-1.2 -.4H1.2L-.8 1.1Z",
    "line-ew": "M-1 0H1",
}
#: On a tile of 8 by 8.
HATCHES = {
    "/": "M-2 2L2 -2M0 8L8 0M6 10L10 6",
    "\\": "M-2 6L2 10M0 0L8 8M6 -2L10 2",
    "x": "M0 8L8 0M0 0L8 8",
    ".": "M3.5 4H4.5",
    "|": "M4 0V8",
    "-": "M0 4H8",
    "+": "M4 0V8M0 4H8",
}


def _path(runs: Iterable[Sequence[Point]], end: str = "") -> str:
    return "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in run) + end for run in runs if run)


@dataclass
class Pen:
    parts: list[str] = field(default_factory=list)

    def line(self, runs: Iterable[Sequence[Point]], line: Spec, opacity: float = 1) -> None:
        if line.get("width", 1) and (path := _path(runs)):
            self.parts.append(
                f'<path d="{path}" fill="none" stroke="{line["color"]}" opacity="{opacity}"'
                f' stroke-width="{0.85 * line.get("width", 1):.2f}" stroke-linejoin="round"'
                f' stroke-dasharray="{DASHES.get(line.get("dash", ""), "none")}"/>'
            )

    def fill(
        self, runs: Iterable[Sequence[Point]], colour: str, hatch: Spec, opacity: float = 1
    ) -> None:
        if not (path := _path(runs, "Z")):
            return
        self.parts.append(f'<path d="{path}" fill="{colour}" fill-opacity="{opacity}"/>')
        if shape := hatch.get("shape"):
            name = f"hatch{len(self.parts)}"
            self.parts.append(
                f'<pattern id="{name}" width="8" height="8" patternUnits="userSpaceOnUse">'
                f'<path d="{HATCHES[shape]}" stroke="{hatch["fgcolor"]}" stroke-width="1.2"'
                f' stroke-opacity="{hatch.get("fgopacity", 0.5)}"/></pattern>'
                f'<path d="{path}" fill="url(#{name})"/>'
            )

    def box(self, one: Point, other: Point, colour: str, hatch: Spec, opacity: float = 1) -> None:
        self.fill([[one, (other[0], one[1]), other, (one[0], other[1])]], colour, hatch, opacity)

    def marker(self, at: Point, marker: Spec, index: int = 0) -> None:
        """A marker's symbol and size may be lists, with one for each point."""
        symbol, size = (
            each[index] if isinstance(each, list) else each
            for each in (marker["symbol"], marker["size"])
        )
        edge, colour, radius = marker.get("line", {}), marker.get("color", "none"), 0.42 * size
        self.parts.append(
            f'<path transform="translate({at[0]:.1f} {at[1]:.1f}) scale({radius:.2f})"'
            f' d="{SYMBOLS[symbol.removesuffix("-open")]}"'
            f' fill="{"white" if symbol.endswith("-open") else colour}"'
            f' stroke="{edge.get("color", colour)}"'
            f' stroke-width="{0.85 * edge.get("width", 0) / radius:.2f}"/>'
        )

    def within(self, one: Point, other: Point, inner: "Pen") -> None:
        """Another pen's drawing, cut off at a rectangle."""
        corners = _path([[one, (other[0], one[1]), other, (one[0], other[1])]], "Z")
        self.parts.append(f'<clipPath id="plot"><path d="{corners}"/></clipPath>')
        self.parts += ['<g clip-path="url(#plot)">', *inner.parts, "</g>"]

    def svg(self, width: float, height: float) -> str:
        root = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">'
        return root + "".join(self.parts) + "</svg>"
