"""Charts of how a design behaves."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

import numpy as np

from ..blocks import Axis, Chart, Mark, Series, Table
from ..monitoring.protocol import Protocol
from ..phrasing import as_written, capitalised, listed, number, probability, spoken
from .evaluation import Curve, Evaluation
from .results import Characteristics
from .stages import sides_of

_QUANTILES = {"10%": 0.1, "25%": 0.25, "Median": 0.5, "75%": 0.75, "90%": 0.9}


def chance(value: float) -> str:
    return probability(value) if value else "0"


def mean(value: float) -> str:
    return f"{value:,.1f}"


def _signals(protocol: Protocol) -> list[str]:
    used = {rule.signal for rule in protocol.rules}
    return [signal for signal in ("success", "futility", "harm") if signal in used]


def _effects(curve: Curve) -> list[float]:
    return [round(rate - (curve.control_rate or 0), 6) for rate in curve.rates]


def curve_charts(designs: Mapping[str, tuple[Protocol, Evaluation]]) -> Iterator[Chart]:
    """Power and expected size against the true effect, for one design or several."""
    curves = {
        name: (protocol, each.curve) for name, (protocol, each) in designs.items() if each.curve
    }
    if not curves:
        return
    protocol, first = next(iter(curves.values()))
    # A rate and a difference cannot share an axis.
    curves = {
        name: each for name, each in curves.items() if len(each[0].arms) == len(protocol.arms)
    }
    alone, sides = len(designs) == 1, sides_of(protocol)
    x = Axis(
        title=f"True {spoken(protocol.primary)} rate"
        + f", {' minus '.join(sides)}" * (len(sides) > 1)
    )
    controls = {name: curve.control_rate for name, (_, curve) in curves.items()}
    alike = len(set(controls.values())) == 1
    rates = dict.fromkeys(
        as_written(round(rate, 4)) + f" for {name}" * (not alike)
        for name, rate in controls.items()
        if rate is not None
    )
    note = f"The control's true rate is {listed(rates)}." if rates else ""

    def chart(title: str, y: Axis, figures: list[str]) -> Chart:
        series = [
            Series.model_validate(
                {
                    "name": spoken(figure) if alone else name,
                    "x": _effects(curve),
                    "y": getattr(curve, figure),
                    "colour": (figure if y.scale == "probability" else "ink") if alone else None,
                }
            )
            for name, (_, curve) in curves.items()
            for figure in figures
        ]
        show = chance if y.scale == "probability" else mean
        rows = [
            [
                *[name] * (not alone),
                number(effect),
                *(show(getattr(curve, each)[at]) for each in figures),
            ]
            for name, (_, curve) in curves.items()
            for at, effect in list(enumerate(_effects(curve)))[::4]
        ]
        header = [
            *["Design"] * (not alone),
            x.title,
            *(capitalised(spoken(each)) for each in figures),
        ]
        table = Table(title=title, header=header, rows=rows)
        marks = list(_marks(protocol, first)) if alone else []
        return Chart(title=title, x=x, y=y, series=series, marks=marks, note=note, table=table)

    signals = _signals(protocol) if alone else ["success"]
    title = f"The chance of {'each signal' if len(signals) > 1 else signals[0]}, by the true effect"
    yield chart(title, Axis(title="Probability", scale="probability"), signals)
    yield chart("Expected size, by the true effect", Axis(title="Participants"), ["expected_size"])


def _marks(protocol: Protocol, curve: Curve) -> Iterator[Mark]:
    """The scenarios that lie on the curve."""
    for name, scenario in protocol.scenarios.items():
        if scenario.is_plain:
            arm, *control = scenario.values(protocol.primary, sides_of(protocol))
            if control in ([], [curve.control_rate]):
                yield Mark(name=name, x=arm - sum(control))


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
