"""A posterior density as a chart, with its regions shaded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .blocks import Axis, Chart, Colour, Mark, Series, Table
from .inference import Distribution, Floats
from .phrasing import as_written

POINTS = 120
DIGITS = 7
#: The mass left off each end of the chart.
TAIL = 5e-4


@dataclass(frozen=True)
class Shaded:
    name: str
    low: float
    high: float
    colour: Colour


def density_chart(
    posterior: Distribution,
    regions: Sequence[Shaded],
    *,
    title: str,
    axis: str,
    table: Table,
    log: bool = False,
) -> Chart:
    """On a log axis the density is that of the logarithm, so that areas stay probabilities."""
    forward, back = (np.log, np.exp) if log else (np.positive, np.positive)
    ends = np.asarray(posterior.quantile(np.array([TAIL, 1 - TAIL])))
    low, high = forward(np.clip(ends, 1e-12, 1e12) if log else ends)
    cuts = sorted({end for each in regions for end in (each.low, each.high) if np.isfinite(end)})
    # A cut nearby is brought into view; a far one would squeeze the curve into a spike.
    near = [cut for cut in cuts if low - (high - low) <= forward(cut) <= high + (high - low)]
    start, stop = min([low, *forward(near)]), max([high, *forward(near)])
    margin = (stop - start) * 0.04
    grid = np.concatenate(
        [np.linspace(low, high, POINTS), np.linspace(start - margin, stop + margin, 30)]
    )
    x = np.unique(np.concatenate([back(grid), near]))
    x = x[(x > posterior.support[0]) & (x < posterior.support[1])]
    y = posterior.density(x) * (x if log else 1)
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    # A narrow curve far from zero needs more digits to keep its points apart.
    digits = DIGITS + int(np.log10(max(abs(x).max() / np.ptp(x), 1))) if x.size > 1 else DIGITS
    series = [
        Series(
            name=each.name,
            x=_short(x[inside], digits),
            y=[*_short(y[inside])],
            style="area",
            colour=each.colour,
        )
        for each in regions
        if (inside := (x >= each.low) & (x <= each.high)).sum() > 1
    ]
    return Chart(
        title=title,
        x=Axis(title=axis, scale="log" if log else "linear"),
        y=Axis(title="Posterior density", ticks=False),
        series=series,
        marks=[Mark(name=as_written(cut), x=cut) for cut in near],
        table=table,
    )


def _short(values: Floats, digits: int = DIGITS) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]
