"""The signal that each table of counts gives, from the code that judges a live look."""

from collections.abc import Callable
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
from ..monitoring.verdict import Signal, Verdict, judge
from ..problems import Problem, Refusal
from .stages import Stage, Window

Codes: TypeAlias = NDArray[np.uint8]
#: Metrics by name, with a value for each table.
Values: TypeAlias = dict[str, Floats]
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

#: For each analysis and look, the windows that have been computed.
Remembered: TypeAlias = dict[object, list[tuple[Window, Values]]]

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

    def part(self, window: Window) -> "SignalMap":
        where = _within(self.window, window)
        return SignalMap(window, self.obeyed[where], self.ignored[where])


def _covers(whole: Window, window: Window) -> bool:
    pairs = zip(whole, window, strict=True)
    return all(own.start <= part.start and part.stop <= own.stop for own, part in pairs)


def _within(whole: Window, window: Window) -> tuple[slice, ...]:
    pairs = zip(whole, window, strict=True)
    return tuple(slice(part.start - own.start, part.stop - own.start) for own, part in pairs)


def reads_a_forecast(rulebook: Rulebook, place: Place) -> bool:
    """Whether a rule reads an analysis too dear to run between looks, as a forecast is."""
    dear = {
        name
        for analysis in rulebook.analyses.values()
        if analysis.is_forecast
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
    remembered: Remembered | None = None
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
        if key not in maps or not _covers(maps[key].window, window):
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
        codes = judged(
            self.rulebook,
            stage.place,
            stage.grid(window),
            (len(window[0]), len(window[1])),
            lambda analysis, wanted: self._values(analysis, stage, window, wanted),
            lambda row, column: stage.cut(window[0][row], window[1][column]),
        )
        return SignalMap(window, *codes)

    def _values(
        self, analysis: BoundAnalysis, stage: Stage, window: Window, wanted: set[str]
    ) -> Values:
        settings = self.protocol.analyses[analysis.name.removesuffix(AT_ONCE)].settings
        key = (analysis.name, repr(settings), stage.place, frozenset(wanted))
        for whole, values in (self.remembered or {}).get(key, ()):
            if _covers(whole, window):
                return {name: each[_within(whole, window)] for name, each in values.items()}
        shape = len(window[0]), len(window[1])
        values = computed(analysis, stage.grid(window), stage.place, wanted, shape)
        if self.remembered is not None and stage.place.kind == "planned":
            entries = (each for windows in self.remembered.values() for _, each in windows)
            if sum(each.size for entry in entries for each in entry.values()) < _MOST_REMEMBERED:
                self.remembered.setdefault(key, []).append((window, values))
        return values


def judged(
    rulebook: Rulebook,
    place: Place,
    cut: Cut,
    shape: tuple[int, ...],
    values_of: Callable[[BoundAnalysis, set[str]], Values],
    alone: Callable[..., Cut],
) -> tuple[Codes, Codes]:
    """A batch's codes with futility obeyed, and with non-binding futility ignored.

    A value close to a threshold is replaced by the one a live look would get, from the cut that
    `alone` gives for that index.
    """
    hurdles = [each for test in rulebook.tests(place) for each in test.hurdles]
    metrics: dict[str, Estimate] = {}
    for analysis in rulebook.analyses.values():
        if own := [each for each in hurdles if each.metric in analysis.declared]:
            values = values_of(analysis, {each.metric for each in own})
            for hurdle in own:
                name = hurdle.metric
                is_probability = analysis.declared[name].kind in {"region", "probability"}
                close = _close_to(values[name], hurdle.threshold, is_probability=is_probability)
                for index in np.argwhere(close).tolist() if close.any() else ():
                    live = computed(analysis, alone(*index), place, {name}, ())
                    values[name][tuple(index)] = live[name]
            metrics |= {name: Estimate(value) for name, value in values.items()}
    verdict = judge(rulebook.protocol, cut, place, metrics)
    obeyed, binding = _codes(verdict, shape), verdict.binding_only()
    alike = len(binding.answers) == len(verdict.answers)
    return obeyed, obeyed if alike else _codes(binding, shape)


def computed(
    analysis: BoundAnalysis, cut: Cut, place: Place, wanted: set[str], shape: tuple[int, ...]
) -> Values:
    try:
        found = analysis.metrics(cut, place, wanted)
    except Refusal:
        raise
    except Exception as error:
        when = analysis.protocol.looks.when(place.count)
        cause = f"The plugin failed on the possible results {when}: {why_it_failed(error)}."
        raise Refusal(Problem(f"analyses.{analysis.name.removesuffix(AT_ONCE)}", cause)) from error
    for name, estimate in found.items():
        if np.any(estimate.error):
            raise SimulatedMetric(f'The metric "{name}" is itself simulated.')
    return {name: np.broadcast_to(each.value, shape).astype(float) for name, each in found.items()}


def _close_to(values: Floats, threshold: float, *, is_probability: bool) -> Flags:
    margin = _CLOSE
    if is_probability:
        # Most tables crowd within a hair of 0 or 1, where errors shrink with the tail.
        margin = min(margin, max(min(threshold, 1 - threshold) / 10, 2 * TIE))
    close = (values > threshold - margin) & (values < threshold + margin)
    if threshold in {0, 1}:  # a certainty, or a metric that is a yes or a no
        close &= np.abs(values - threshold) > TIE / 10
    return close


def _codes(verdict: Verdict, shape: tuple[int, ...]) -> Codes:
    codes = np.zeros(shape, np.uint8)
    for code, signal in enumerate(SIGNALS[1:], 1):
        codes += verdict.signals[signal] * np.uint8(code)  # each table has just one signal
    return codes
