"""Power and expected size against the true effect: summed, or simulated at a few points."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..blocks import Part
from ..monitoring.protocol import Protocol, Scenario
from ..monitoring.truths import Nature, is_prior, nature_of
from ..phrasing import as_written
from .engines import Summing
from .exact import reach_of
from .results import Characteristics
from .stages import sides_of

FIGURES = ("success", "futility", "harm", "expected_size", "expected_duration_days")
_EXACT_POINTS = 41
_SPREAD = 3  # standard errors of the final estimate, beyond the scenarios
#: Where simulated points lie: 0 is the null scenario, and 1 the one hoped for.
_SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5)


class Curve(Part):
    """A design's figures as the true effect varies."""

    #: Curves of one measure, such as "hazard ratio", can share an axis.
    measure: str
    #: The axis, in words.
    title: str
    #: What is held still, in a sentence.
    holding: str = ""
    #: The effect under each scenario that lies on the curve.
    scenarios: dict[str, float] = {}
    effects: list[float]
    success: list[float] = []
    futility: list[float] = []
    harm: list[float] = []
    expected_size: list[float] = []
    expected_duration_days: list[float] = []
    #: If simulated: the trials at each point, and each figure's standard errors.
    trials: int | None = None
    errors: dict[str, list[float]] = {}

    @property
    def is_complete(self) -> bool:
        return len(self.success) == len(self.effects)

    def with_next(self, point: Characteristics) -> Self:
        """This curve, with the simulated figures of its next point."""
        names = [name for name in FIGURES if getattr(point, name) is not None]
        figures = {name: [*getattr(self, name), getattr(point, name)] for name in names}
        errors = {name: [*self.errors.get(name, []), getattr(point.errors, name)] for name in names}
        return self.model_copy(update={**figures, "errors": errors, "trials": point.trials})


def _title(protocol: Protocol, measure: str, sides: tuple[str, ...]) -> str:
    return f'True {measure} of "{protocol.primary}"' + f", {' against '.join(sides)}" * (
        len(sides) > 1
    )


def stated_rates(protocol: Protocol) -> list[tuple[float, ...]]:
    """Each scenario's rate on the arm, and then on the control."""
    stating = (each for each in protocol.scenarios.values() if protocol.primary in each.truths)
    return [each.values(protocol.primary, sides_of(protocol)) for each in stating]


def exact_curve(exact: Summing) -> Curve | None:
    """As the arm's true rate varies, with the control's held still."""
    protocol, stated = exact.protocol, stated_rates(exact.protocol)
    two_arms, sides = len(protocol.arms) == 2, tuple(sides_of(protocol))
    if not protocol.rules or (two_arms and not stated):
        return None
    control = stated[0][1] if two_arms else 0.0
    # Each scenario's effect is drawn against the first scenario's control.
    covered = [each[0] - each[1] + control if two_arms else each[0] for each in stated] or [0, 1]
    variance = max(0.01, *(rate * (1 - rate) for rate in covered))
    sizes = exact.final_sizes[: len(protocol.arms)]
    spread = _SPREAD * math.sqrt(sum(variance / max(size, 1) for size in sizes))
    low, high = max(min(covered) - spread, 0.0), min(max(covered) + spread, 1.0)
    rates = np.linspace(low, high, _EXACT_POINTS).round(4).tolist()
    truths = [(rate, control) for rate in rates]
    if not exact.fits(reach_of(truths)):
        return None
    points = exact.figures(truths, by_looks=False)
    plain = {
        name: each.values(protocol.primary, sides)
        for name, each in protocol.scenarios.items()
        if each.is_plain and protocol.primary in each.truths
    }
    measure = nature_of(protocol.endpoints[protocol.primary], {}).measures[two_arms]
    return Curve(
        measure=measure,
        title=_title(protocol, measure, sides),
        holding=f"The control's true rate is {as_written(round(control, 4))}." * two_arms,
        scenarios={
            name: each[0] - control for name, each in plain.items() if each[1:] in {(), (control,)}
        },
        effects=[round(rate - control, 12) for rate in rates],
        **{name: [getattr(point, name) for point in points] for name in FIGURES[:-1]},
    )


@dataclass(frozen=True)
class Line:
    """Scenarios like the one hoped for, but for the primary endpoint's truths."""

    protocol: Protocol
    hoped: str
    #: None starts the line with every arm like the control.
    null: str | None

    @classmethod
    def of(cls, protocol: Protocol) -> Self | None:
        """From the first null scenario through the first other one, of those at fixed values."""
        fixed = {
            name: each.null
            for name, each in protocol.scenarios.items()
            if (truths := each.truths.get(protocol.primary))
            and not any(map(is_prior, truths.values()))
        }
        null = next((name for name in fixed if fixed[name]), None)
        if not protocol.rules or not (null or protocol.control):
            return None
        lines = (cls(protocol, name, null) for name in fixed if not fixed[name])
        return next((line for line in lines if line._start != line._end), None)

    def _nature_under(self, scenario: str) -> Nature:
        primary = self.protocol.primary
        truths = self.protocol.scenarios[scenario].truths[primary]
        return nature_of(self.protocol.endpoints[primary], truths)

    def _stated(self, scenario: str) -> dict[str, Any]:
        truths = self.protocol.scenarios[scenario].truths[self.protocol.primary]
        nature = self._nature_under(scenario)
        return {arm: nature.outright(truths[arm]) for arm in self.protocol.arms}

    @cached_property
    def _nature(self) -> Nature:
        return self._nature_under(self.hoped)

    @cached_property
    def _end(self) -> dict[str, Any]:
        return self._stated(self.hoped)

    @cached_property
    def _start(self) -> dict[str, Any]:
        if self.null:
            return self._stated(self.null)
        return dict.fromkeys(self._end, self._end[self.protocol.control or ""])

    @cached_property
    def points(self) -> dict[float, Scenario]:
        """By their share of the way. Those past what a truth can be are left out."""
        primary, nature = self.protocol.primary, self._nature
        hoped, points = self.protocol.scenarios[self.hoped], {}
        for share in _SHARES:
            truths = {
                arm: nature.between(self._start[arm], end, share) for arm, end in self._end.items()
            }
            if not any(nature.objection(each, hoped.drift_of(primary)) for each in truths.values()):
                points[share] = hoped.changed(**{primary: truths})
        return points

    def _effects(self, sides: tuple[str, ...]) -> list[float] | None:
        """None unless one number tells the points apart."""
        primary, effects = self.protocol.primary, []
        for each in self.points.values():
            if (effect := self._nature.effect(*map(each.truths[primary].get, sides))) is None:
                return None
            effects.append(float(f"{effect:.12g}") if abs(effect) > 1e-12 else 0.0)
        return effects if len(set(effects)) == len(effects) else None

    def curve(self) -> Curve:
        """With no figures yet. The effect shown is that of the arm which moves the most."""
        protocol, shares = self.protocol, list(self.points)
        control = (protocol.control,) if protocol.control else ()
        found = {
            (arm, *control): effects
            for arm in protocol.compared_arms
            if (effects := self._effects((arm, *control)))
        }
        start = f'"{self.null}"' if self.null else "equal arms"
        measure = title = f'Share of the way from {start} to "{self.hoped}"'
        effects = shares
        if found:
            sides = max(found, key=lambda each: np.ptp(found[each]))
            measure, effects = self._nature.measures[bool(control)], found[sides]
            title = _title(protocol, measure, sides)
            title += f" on {sides[0]}" * (not control and len(protocol.arms) > 1)
        marks: Mapping[float, str | None] = {0.0: self.null, 1.0: self.hoped}
        return Curve(
            measure=measure,
            title=title,
            holding=f'The arms\' true values run from {start} through "{self.hoped}".'
            f' All else is as under "{self.hoped}".',
            scenarios={
                name: effect
                for share, effect in zip(shares, effects, strict=True)
                if (name := marks.get(share))
            },
            effects=effects,
        )
