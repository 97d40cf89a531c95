"""Charts of how a design behaves."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from ..blocks import Axis, Chart, Mark, Series, Table
from ..monitoring.protocol import Protocol
from ..monitoring.protocol.scenarios import DAYS_A_MONTH
from ..phrasing import as_written, capitalised, probability
from .curves import Curve
from .evaluation import Evaluation
from .results import Characteristics

_QUANTILES = {"10%": 0.1, "25%": 0.25, "Median": 0.5, "75%": 0.75, "90%": 0.9}
_TABLE_ROWS = 11
_CERTAIN = 1 - 1e-12  # what is left of 1 by rounding in a sum


def chance(value: float) -> str:
    return "1" if value >= _CERTAIN else probability(value) if value else "0"


def mean(value: float) -> str:
    return f"{value:,.1f}"


def _signals(protocol: Protocol) -> list[str]:
    used = {rule.signal for rule in protocol.rules}
    return [signal for signal in ("success", "futility", "harm") if signal in used]


def with_error(value: float, error: float | None, show: Callable[[float], str]) -> str:
    if not error:
        return show(value)
    decimals = len(show(value).partition(".")[2].partition(" ")[0])
    return f"{show(value)} ± {error:,.{max(decimals, -math.floor(math.log10(error)))}f}"


def _evenly(values: Sequence[float]) -> list[str]:
    """All to the same decimals: two figures of the least step, or fewer if those are exact."""
    step = np.diff(np.unique(values)).min(initial=np.inf)
    most = max(0, 1 - math.floor(math.log10(step))) if math.isfinite(step) else 2
    exact = (digits for digits in range(most) if np.allclose(np.round(values, digits), values))
    digits = next(exact, most)
    return [f"{round(each, digits) + 0.0:,.{digits}f}".replace("-", "−") for each in values]


def curve_charts(designs: Mapping[str, tuple[Protocol, Evaluation]]) -> Iterator[Chart]:
    """Power, expected size and duration against the true effect, for one design or several."""
    curves = {
        name: each.curve
        for name, (_, each) in designs.items()
        if each.curve and each.curve.is_complete
    }
    if not curves:
        return
    first, alone = next(iter(curves.values())), len(designs) == 1
    curves = {name: each for name, each in curves.items() if each.measure == first.measure}
    signals = _signals(next(iter(designs.values()))[0]) if alone else ["success"]
    if signals:
        title = f"The chance of {'each signal' if len(signals) > 1 else signals[0]}"
        y = Axis(title="Probability", scale="probability")
        yield _curve_chart(curves, title, y, {each: each for each in signals}, alone=alone)
    for figure, name, axis, unit in [
        ("expected_size", "expected size", "Participants", 1),
        ("expected_duration_days", "expected duration in months", "Months", DAYS_A_MONTH),
    ]:
        having = {design: each for design, each in curves.items() if getattr(each, figure)}
        # One number throughout is in the table of figures already.
        if len({mean(x / unit) for each in having.values() for x in getattr(each, figure)}) > 1:
            y = Axis(title=axis)
            yield _curve_chart(having, capitalised(name), y, {figure: name}, alone=alone, unit=unit)


def _curve_chart(
    curves: Mapping[str, Curve],
    title: str,
    y: Axis,
    figures: Mapping[str, str],
    *,
    alone: bool,
    unit: float = 1,
) -> Chart:
    first, title = next(iter(curves.values())), f"{title}, by the true effect"
    is_chance = y.scale == "probability"
    series, rows = [], []
    for design, curve in curves.items():
        order = np.argsort(curve.effects)
        x, columns = np.take(curve.effects, order).tolist(), []
        for figure, name in figures.items():
            values = (np.take(getattr(curve, figure), order) / unit).tolist()
            errors = (np.take(curve.errors.get(figure, [0] * len(x)), order) / unit).tolist()
            cells = [
                with_error(value, error, chance if is_chance else mean)
                for value, error in zip(values, errors, strict=True)
            ]
            columns.append(cells)
            drawn = {"x": x, "y": values, "labels": cells if curve.trials else None}
            colour = (figure if is_chance else "ink") if alone else None
            series.append({"name": name if alone else design, "colour": colour, **drawn})
        shown = range(0, len(x), math.ceil((len(x) - 1) / (_TABLE_ROWS - 1)) or 1)
        for at, effect in zip(shown, _evenly([x[at] for at in shown]), strict=True):
            rows.append([*[design] * (not alone), effect, *(cells[at] for cells in columns)])
    header = [*["Design"] * (not alone), first.title, *map(capitalised, figures.values())]
    return Chart(
        title=title,
        x=Axis(title=first.title),
        y=y,
        series=[Series.model_validate(each) for each in series],
        marks=[Mark(name=name, x=x) for name, x in first.scenarios.items() if alone],
        note=_note(curves),
        table=Table(title=title, header=header, rows=rows),
    )


def _note(curves: Mapping[str, Curve]) -> str:
    notes = {
        name: each.holding
        + f" Each point is {each.trials or 0:,} simulated trials." * bool(each.trials)
        for name, each in curves.items()
    }
    if len(set(notes.values())) == 1:
        return next(iter(notes.values()))
    return " ".join(f"{name}: {note}" for name, note in notes.items() if note)


def stopping_chart(protocol: Protocol, name: str, result: Characteristics) -> Chart:
    looks, signals = protocol.looks, _signals(protocol)
    x = [as_written(look.planned) for look in result.looks]
    columns = [[getattr(look, signal) for look in result.looks] for signal in signals]
    so_far = accumulate(map(sum, zip(*columns, strict=True)))
    title = f'The chance of each signal at each look, under "{name}"'
    x_title = "Date" if looks.dates else capitalised(looks.unit())
    return Chart(
        title=title,
        x=Axis(title=x_title, scale="category"),
        y=Axis(title="Probability", scale="probability"),
        series=[
            Series.model_validate(
                {"name": signal, "x": x, "y": y, "style": "bars", "colour": signal}
            )
            for signal, y in zip(signals, columns, strict=True)
        ],
        note="Harm found between looks is shown at the next." * bool(protocol.harm_analyses),
        table=Table(
            title=title,
            header=[x_title, *map(capitalised, signals), "Any signal so far"],
            rows=[[at, *map(chance, row)] for at, *row in zip(x, *columns, so_far, strict=True)],
        ),
    )


def size_chart(results: Mapping[str, Characteristics]) -> Chart:
    series, rows = [], []
    for name, result in results.items():
        sizes = np.array([each.size for each in result.sizes], float)
        ended = np.minimum(np.cumsum([each.probability for each in result.sizes]), 1)
        series.append(
            Series(name=name, x=[0, *sizes.tolist()], y=[0, *ended.tolist()], style="step")
        )
        quantiles = sizes[np.searchsorted(ended, np.array(list(_QUANTILES.values())) - 1e-9)]
        rows.append([name, mean(result.expected_size), *(f"{size:,.0f}" for size in quantiles)])
    return Chart(
        title="The chance that the trial has ended, by its size",
        x=Axis(title="Participants enrolled"),
        y=Axis(title="Probability", scale="probability"),
        series=series,
        table=Table(title="The trial's size", header=["Scenario", "Mean", *_QUANTILES], rows=rows),
    )
