"""RBesT's method for the two-arm forecast, written plainly with SciPy.

For each final count on the control, find the least winning count on the arm by root-finding over
an adaptive integral. Then weigh those boundaries by the beta-binomial predictions.
"""

from bisect import bisect_left
from functools import partial

from scipy import integrate, stats

Shapes = tuple[float, float]


def probability_above(arm: Shapes, control: Shapes, margin: float) -> float:
    def integrand(rate: float) -> float:
        return stats.beta.pdf(rate, *control) * stats.beta.sf(rate + margin, *arm)

    return integrate.quad(integrand, 0, 1 - margin)[0]


def forecast(arm: Shapes, control: Shapes, more: int, margin: float, guarantee: float) -> float:
    def after(shapes: Shapes, events: int) -> Shapes:
        return shapes[0] + events, shapes[1] + more - events

    def wins(control_events: int, events: int) -> bool:
        final = after(arm, events), after(control, control_events)
        return probability_above(*final, margin) >= guarantee

    total, boundary = 0.0, 0
    for events in range(more + 1):
        # The boundary never falls, so each search starts from the last.
        boundary = bisect_left(range(more + 1), True, lo=boundary, key=partial(wins, events))
        chance = stats.betabinom.sf(boundary - 1, more, *arm)
        total += stats.betabinom.pmf(events, more, *control) * chance
    return total
