"""Kaplan-Meier curves as a chart, with the numbers at risk."""

import math
from collections.abc import Mapping

import numpy as np

from .blocks import Axis, Chart, Series, Strip, Table
from .inference import Floats
from .inference.survival import KaplanMeier
from .phrasing import as_written

#: More steps than this cannot be told apart on a page.
MOST_STEPS = 400


def _round_times(longest: float) -> Floats:
    """Four to eight round times, from 0."""
    power = 10 ** math.floor(math.log10(longest / 8))
    step = next(each * power for each in (1, 2, 5, 10) if longest / (each * power) < 8.001)
    return np.asarray(np.round(step * np.arange(math.floor(longest / step + 1e-9) + 1.0), 12))


def _steps(name: str, curve: KaplanMeier) -> Series:
    falls = np.flatnonzero(curve.events)
    if len(falls) > MOST_STEPS:
        falls = falls[np.linspace(0, len(falls) - 1, MOST_STEPS).round().astype(int)]
    times = np.concatenate([curve.time[falls], curve.time[-1:]])
    found = curve.at(times)
    return Series(
        name=name,
        x=[0.0, *times.tolist()],
        y=[1.0, *found[0].round(5).tolist()],
        style="step",
        labels=["1", *(_estimate(*each) for each in found.T)],
    )


def _estimate(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "not followed so long"
    return f"{value:g}" if math.isnan(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"


def kaplan_meier_chart(
    curves: Mapping[str, KaplanMeier], *, title: str, axis: str = "Days from entry"
) -> Chart:
    """A curve for each arm. The intervals are in the table, and shown on pointing at a curve."""
    times = _round_times(max(each.time.max(initial=0) for each in curves.values()) or 1.0)
    strips = [
        Strip(
            name=f"At risk on {arm}",
            x=times.tolist(),
            labels=[f"{count:,}" for count in curve.at_risk_at(times)],
        )
        for arm, curve in curves.items()
    ]
    header, columns = [axis], [[as_written(each) for each in times.tolist()]]
    for (arm, curve), strip in zip(curves.items(), strips, strict=True):
        header += [strip.name, f"Free of the event on {arm}"]
        columns += [strip.labels, [_estimate(*each) for each in curve.at(times).T]]
    return Chart(
        title=title,
        x=Axis(title=axis),
        y=Axis(title="Share free of the event", scale="probability"),
        series=[_steps(arm, curve) for arm, curve in curves.items()],
        strips=strips,
        table=Table(
            title="Kaplan-Meier estimates, with confidence intervals",
            header=header,
            rows=[list(row) for row in zip(*columns, strict=True)],
        ),
    )
