"""Charts that several answers share."""

import math
from collections.abc import Mapping

import numpy as np

from ..blocks import Axis, Band, Chart, Colour, Mark, Series, Table
from ..densities import TAIL, Shaded, density_chart
from ..inference import EVIDENCE_SCALE, Side
from ..methods import BayesFactor, Interval, Masses, Posterior, SampleSizes
from ..phrasing import as_written, capitalised, probability
from .wording import OR_BEYOND, factor, median, percent, place, span, table, within

_MOST_POINTS = 200
_MOST_ROWS = 25
#: The colours of what a sentence is about, and of the rest.
_SUBJECT, _REST = 1.0, 0.0


def posterior_chart(
    posterior: Posterior, noun: str, *, log: bool = False, height: str = "Posterior density"
) -> Chart:
    """Shaded by its regions or, if it has none, by its interval."""
    interval, name = posterior.interval, f"{percent(posterior.level)} interval"
    rows = [("Median", median(posterior)), (name, span(interval))]
    if posterior.regions:
        colours = np.linspace(-1, 1, len(posterior.regions)).tolist()
        chances = [probability(each.probability) for each in posterior.regions]
        parts = list(zip(posterior.regions, chances, colours, strict=True))
        shaded = [Shaded(f"{place(x)}: {p}", x.low, x.high, colour) for x, p, colour in parts]
        rows += [(f"Probability {place(x)}", p) for x, p, _ in parts]
    else:
        least, most = posterior.distribution.support
        low = interval.low if least < interval.low < most else -math.inf
        high = interval.high if least < interval.high < most else math.inf
        shaded = [
            Shaded("below the interval", -math.inf, low, _REST),
            Shaded(name, low, high, _SUBJECT),
            Shaded("above the interval", high, math.inf, _REST),
        ]
    if not log and posterior.distribution.support == (0, math.inf):
        # So long a tail would flatten the rest, and may run past the largest float.
        log = not posterior.quantile(1 - TAIL) < 1000 * posterior.median
    chart = density_chart(
        posterior.distribution,
        shaded,
        title=f"Where {noun} lies",
        axis=capitalised(noun.removeprefix("the ")),
        table=table(capitalised(noun), ["Quantity", "Value"], rows),
        log=log,
    )
    marks = [Mark(name=within(each.x, interval), x=each.x) for each in chart.marks]
    changes = {"y": Axis(title=height, ticks=False)} | (
        {} if posterior.regions else {"marks": marks}
    )
    return chart.model_copy(update=changes)


def overlaid(posteriors: Mapping[str, Posterior], title: str, axis: str, numbers: Table) -> Chart:
    """Several densities as lines."""
    series = []
    for name, posterior in posteriors.items():
        whole = [Shaded(name, -math.inf, math.inf, "ink")]
        chart = density_chart(posterior.distribution, whole, title="", axis="", table=numbers)
        series += [Series(name=name, x=each.x, y=each.y) for each in chart.series]
    cuts = [region.high for region in posterior.regions[:-1]]
    return Chart(
        title=title,
        x=Axis(title=axis),
        y=Axis(title="Density", ticks=False),
        series=series,
        marks=[Mark(name=as_written(cut), x=cut) for cut in cuts],
        table=numbers,
    )


def tail_of(count: int | None, side: Side) -> tuple[str, Interval]:
    """The counts from one outwards, for `masses_chart` to shade."""
    if count is None:
        return "", Interval(math.inf, math.inf)
    ends = (count, math.inf) if side == "above" else (-math.inf, count)
    return f"{count:,} {OR_BEYOND[side]}", Interval(*ends)


def masses_chart(masses: Masses, title: str, axis: str, name: str, shaded: Interval) -> Chart:
    """Bars for the counts that matter; of very many, an even selection."""
    visible = np.flatnonzero(masses.probabilities >= 1e-4 * masses.probabilities.max())
    first, last = (0, masses.counts.size - 1) if masses.counts.size <= 60 else visible[[0, -1]]
    step = (last - first) // _MOST_POINTS + 1
    x, y = (each[first : last + 1 : step] for each in (masses.counts, masses.probabilities))
    inside = (x >= shaded.low) & (x <= shaded.high)
    parts: list[tuple[str, Colour]] = [("other counts", _REST), (name, _SUBJECT)]
    rows = slice(None, None, (x.size - 1) // _MOST_ROWS + 1)
    return Chart(
        title=title,
        x=Axis(title=axis),
        y=Axis(title="Probability"),
        series=[
            Series(
                name=label, x=x[which].tolist(), y=y[which].tolist(), style="bars", colour=colour
            )
            for (label, colour), which in zip(parts, [~inside, inside], strict=True)
            if which.any()
        ],
        note=f"One count in {step:,} is drawn." if step > 1 else "",
        table=table(
            title,
            [axis, "Probability"],
            [(f"{n:,}", probability(p)) for n, p in zip(x[rows], y[rows], strict=True)],
        ),
    )


def sizes_chart(searches: Mapping[str, SampleSizes], target: float, title: str, axis: str) -> Chart:
    """The chance of success against the size, as far as twice the size needed."""
    sizes = next(iter(searches.values())).sizes
    needed = [each.lasting or int(sizes[-1]) for each in searches.values()]
    sizes = sizes[sizes <= 2 * max(needed) + 10]
    drawn = sizes[:: sizes.size // (2 * _MOST_POINTS) + 1].tolist()
    series = [Series(name=name, x=drawn, y=[*map(x.at, drawn)]) for name, x in searches.items()]
    ends = [drawn[0], drawn[-1]]
    series.append(Series(name="Target", x=ends, y=[target] * 2, style="threshold", colour="muted"))
    found = {size for each in searches.values() for size in (each.first, each.lasting) if size}
    rows = sorted({*sizes[:: sizes.size // 10 + 1].tolist(), *found})
    return Chart(
        title=title,
        x=Axis(title=axis),
        y=Axis(title="Probability", scale="probability"),
        series=series,
        marks=[Mark(name=f"{size:,}", x=size) for size in sorted(found)],
        table=table(
            title,
            [axis, *searches],
            [
                (f"{n:,}", *(probability(x.at(n), [target]) for x in searches.values()))
                for n in rows
            ],
        ),
    )


def factors_chart(factors: Mapping[float, BayesFactor], title: str, axis: Axis, at: float) -> Chart:
    """How a Bayes factor depends on one setting, over Noël's bands of evidence."""
    y = [each.log_bf10 / math.log(10) for each in factors.values()]
    edges = [*(math.log10(bound) for bound, _ in EVIDENCE_SCALE), max(3, *map(abs, y))]
    bands = [
        Band(name=name, low=low, high=high, colour=sign * (rank + 1) / len(EVIDENCE_SCALE))
        for rank, (_, name) in enumerate(EVIDENCE_SCALE)
        for sign in (1, -1)
        for low, high in [sorted([sign * edges[rank], sign * edges[rank + 1]])]
        if low <= max(*y, 0) and high >= min(*y, 0)
    ]
    rows = [(f"{x:.4g}", factor(each)) for x, each in factors.items()]
    return Chart(
        title=title,
        x=axis,
        y=Axis(title="Bayes factor for the alternative", scale="log10"),
        series=[Series(name="Bayes factor", x=list(factors), y=[*y], colour="ink")],
        bands=bands,
        marks=[Mark(name=f"{at:.4g}", x=at)],
        table=table(title, [axis.title, "Bayes factor"], rows),
    )


def bars(values: Mapping[str, float], title: str, axis: str, height: str, numbers: Table) -> Chart:
    series = Series(
        name=height, x=list(values), y=[*values.values()], style="bars", colour=_SUBJECT
    )
    return Chart(
        title=title,
        x=Axis(title=axis, scale="category"),
        y=Axis(title=height, scale="probability"),
        series=[series],
        table=numbers,
    )


def side_by_side(title: str, posteriors: Mapping[str, Posterior], first: str) -> Table:
    """A row for each posterior; all have the same level and cuts."""
    one = next(iter(posteriors.values()))
    header = [first, "Median", f"{percent(one.level)} interval"]
    return table(
        title,
        header + [capitalised(place(each)) for each in one.regions],
        [
            (name, median(x), span(x.interval), *(probability(r.probability) for r in x.regions))
            for name, x in posteriors.items()
        ],
    )
