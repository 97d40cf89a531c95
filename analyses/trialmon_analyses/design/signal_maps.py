"""The signal that each table of counts gives, from the code that judges a live look."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..inference import TIE, Flags, Floats
from ..monitoring.analyses import BoundAnalysis
from ..monitoring.contract import Estimate
from ..monitoring.cut import Cut
from ..monitoring.finding import why_it_failed
from ..monitoring.protocol import AT_ONCE, Protocol
from ..monitoring.rulebook import Rulebook
from ..monitoring.schedule import Place
from ..monitoring.verdict import Hurdle, Signal, Verdict, judge
from ..problems import Problem, Refusal
from .stages import Stage, Window

Codes: TypeAlias = NDArray[np.uint8]
#: A signal's code is its position here.
SIGNALS = (
    Signal.CONTINUE,
    Signal.SUCCESS,
    Signal.FUTILITY,
    Signal.HARM,
    Signal.INCONCLUSIVE,
    Signal.NOT_EVALUATED,
)
CODE = {signal: code for code, signal in enumerate(SIGNALS)}

#: A batch may round differently from a single look, but never by this much.
_CLOSE = 1e-7
#: The most values of metrics that are kept for another set of thresholds.
_MOST_REMEMBERED = 30_000_000


class SimulatedMetric(Exception):
    """A rule reads a metric that is itself simulated, so no table has a certain signal."""


@dataclass(frozen=True)
class SignalMap:
    """The signals' codes over a window of one stage's table."""

    window: Window
    obeyed: Codes
    #: With non-binding futility ignored.
    ignored: Codes

    def covers(self, window: Window) -> bool:
        pairs = zip(self.window, window, strict=True)
        return all(own.start <= part.start and part.stop <= own.stop for own, part in pairs)

    def part(self, window: Window) -> "SignalMap":
        pairs = zip(self.window, window, strict=True)
        where = tuple(slice(part.start - own.start, part.stop - own.start) for own, part in pairs)
        return SignalMap(window, self.obeyed[where], self.ignored[where])


def reads_a_forecast(rulebook: Rulebook, place: Place) -> bool:
    """Whether a rule reads an analysis too dear to run between looks, as a forecast is."""
    dear = {
        name
        for analysis in rulebook.analyses.values()
        if not any(metric.running for metric in analysis.declared.values())
        for name in analysis.declared
    }
    tests = rulebook.tests(place) if dear else []
    return any(hurdle.metric in dear for test in tests for hurdle in test.hurdles)


def has_non_binding_futility(protocol: Protocol) -> bool:
    return any(rule.signal == "futility" and not rule.binding for rule in protocol.rules)


@dataclass(frozen=True)
class SignalMaps:
    """One protocol's maps. Each is computed once, and serves every scenario."""

    protocol: Protocol
    #: Metrics shared with protocols that differ from this one in thresholds and settings alone.
    remembered: dict[object, dict[str, Floats]] | None = None
    #: Maps of harm checks, shared with protocols that differ in success rules and looks alone.
    harm_maps: dict[object, SignalMap] | None = None
    _maps: dict[object, SignalMap] = field(default_factory=dict)

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.protocol)

    def at(self, stage: Stage, window: Window) -> SignalMap:
        place, maps = stage.place, self._maps
        key: object = (place.kind, place.index, stage.known)
        if place.kind == "harm_check" and self.harm_maps is not None and self._harm_is_by_counts:
            key, maps = stage.known, self.harm_maps
        if key not in maps or not maps[key].covers(window):
            maps[key] = self._judged(stage, window)
        return maps[key].part(window)

    @cached_property
    def _harm_is_by_counts(self) -> bool:
        """Whether harm checks read only metrics that are drawn between looks, whatever the plan."""
        analyses = [self.rulebook.analyses[name] for name in self.protocol.harm_analyses]
        return all(each.plugin.needs == "totals" for each in analyses) and not reads_a_forecast(
            self.rulebook, Place("harm_check", 0, 0)
        )

    def _judged(self, stage: Stage, window: Window) -> SignalMap:
        cut, shape = stage.grid(window), (len(window[0]), len(window[1]))
        hurdles = [each for test in self.rulebook.tests(stage.place) for each in test.hurdles]
        metrics: dict[str, Estimate] = {}
        for analysis in self.rulebook.analyses.values():
            if own := [each for each in hurdles if each.metric in analysis.declared]:
                values = self._values(analysis, stage, window, {each.metric for each in own})
                for hurdle in own:
                    _settle_close_calls(analysis, stage, window, hurdle, values[hurdle.metric])
                metrics |= {name: Estimate(value) for name, value in values.items()}
        verdict = judge(self.protocol, cut, stage.place, metrics)
        obeyed, binding = _codes(verdict, shape), verdict.binding_only()
        alike = len(binding.answers) == len(verdict.answers)
        return SignalMap(window, obeyed, obeyed if alike else _codes(binding, shape))

    def _values(
        self, analysis: BoundAnalysis, stage: Stage, window: Window, wanted: set[str]
    ) -> dict[str, Floats]:
        settings = self.protocol.analyses[analysis.name.removesuffix(AT_ONCE)].settings
        key = (analysis.name, repr(settings), stage.place, window, frozenset(wanted))
        if self.remembered is not None and key in self.remembered:
            return self.remembered[key]
        shape = len(window[0]), len(window[1])
        found = _computed(analysis, stage.grid(window), stage, wanted)
        values = {name: np.broadcast_to(each, shape).astype(float) for name, each in found.items()}
        if self.remembered is not None and stage.place.kind == "planned":
            kept = sum(each.size for entry in self.remembered.values() for each in entry.values())
            if kept < _MOST_REMEMBERED:
                self.remembered[key] = values
        return values


def _computed(
    analysis: BoundAnalysis, cut: Cut, stage: Stage, wanted: set[str]
) -> dict[str, Floats | float]:
    try:
        found = analysis.metrics(cut, stage.place, wanted)
    except Refusal:
        raise
    except Exception as error:
        when = analysis.protocol.looks.when(stage.place.count)
        cause = f"The plugin failed on the possible results {when}: {why_it_failed(error)}."
        raise Refusal(Problem(f"analyses.{analysis.name.removesuffix(AT_ONCE)}", cause)) from error
    for name, estimate in found.items():
        if np.any(estimate.error):
            raise SimulatedMetric(f'The metric "{name}" is itself simulated.')
    return {name: estimate.value for name, estimate in found.items()}


def _settle_close_calls(
    analysis: BoundAnalysis, stage: Stage, window: Window, hurdle: Hurdle, values: Floats
) -> None:
    """Replace each value that is close to the threshold by the one a live look would get."""
    is_probability = analysis.declared[hurdle.metric].kind in {"region", "probability"}
    close = _close_to(values, hurdle.threshold, is_probability=is_probability)
    for row, column in np.argwhere(close).tolist() if close.any() else ():
        cut = stage.cut(window[0][row], window[1][column])
        values[row, column] = _computed(analysis, cut, stage, {hurdle.metric})[hurdle.metric]


def _close_to(values: Floats, threshold: float, *, is_probability: bool) -> Flags:
    margin = _CLOSE
    if is_probability:
        # Most tables crowd within a hair of 0 or 1, where errors shrink with the tail.
        margin = min(margin, max(min(threshold, 1 - threshold) / 10, 2 * TIE))
    close = (values > threshold - margin) & (values < threshold + margin)
    if threshold in {0, 1}:  # a certainty, or a metric that is a yes or a no
        close &= np.abs(values - threshold) > TIE / 10
    return close


def _codes(verdict: Verdict, shape: tuple[int, int]) -> Codes:
    codes = np.zeros(shape, np.uint8)
    for code, signal in enumerate(SIGNALS[1:], 1):
        np.copyto(codes, code, where=verdict.signals[signal])
    return codes
