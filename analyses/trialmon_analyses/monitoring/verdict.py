"""From metrics to a signal. Batched, so a design and a live look decide by the same code."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from ..inference import TIE
from .analyses import for_arm
from .contract import Estimate
from .cut import Cut
from .protocol import Comparison, Protocol, Rule
from .schedule import Place

#: A simulated metric this many standard errors from a threshold, or fewer, decides nothing.
TOO_CLOSE = 3


class Signal(StrEnum):
    HARM = "harm"
    NOT_EVALUATED = "not_evaluated"
    SUCCESS = "success"
    FUTILITY = "futility"
    DROP = "drop"
    CONTINUE = "continue"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Hurdle:
    """A condition with its metric and threshold settled for one look and one arm."""

    metric: str
    comparison: Comparison
    threshold: float

    def cleared_by(self, value: Any) -> Any:
        """A tie clears `at_least` and `at_most` only, and NaN clears nothing."""
        slack = TIE if self.comparison in {"above", "below"} else -TIE
        if self.comparison in {"above", "at_least"}:
            return np.greater(value, self.threshold + slack)
        return np.less(value, self.threshold - slack)


@dataclass(frozen=True)
class Test:
    """A rule as it applies at one look, to one arm if there are many."""

    #: The rule's position in the protocol, from 1.
    number: int
    rule: Rule
    arm: str | None
    hurdles: tuple[Hurdle, ...]


def _thresholds(protocol: Protocol, rule: Rule, place: Place) -> tuple[float, ...] | None:
    if place.kind == "harm_check" and not rule.from_count:
        return None
    if place.kind == "unplanned" and rule.signal != "harm":
        return None
    if rule.signal == "success" and place.success_index is not None:
        return rule.thresholds_at(protocol.looks, place.success_index)
    return rule.thresholds_at(protocol.looks, place.index)


def tests_at(protocol: Protocol, place: Place, declared: Collection[str]) -> Iterator[Test]:
    """The rules that apply at a look. One on `NAME.metric` is tried for each arm on trial."""
    for number, rule in enumerate(protocol.rules, 1):
        if (thresholds := _thresholds(protocol, rule, place)) is None:
            continue
        written = [protocol.metric_of(rule, condition) for condition in rule.when]
        by_arm = {name for name in written if name not in declared}
        arms = [
            arm
            for arm in protocol.compared_arms
            if all(for_arm(name, arm) in declared for name in by_arm)
        ]
        tried: list[str | None] = [*arms] if by_arm and arms else [None]
        for arm in tried:
            names = [for_arm(name, arm) if arm and name in by_arm else name for name in written]
            comparisons = [condition.comparison for condition in rule.when]
            hurdles = tuple(map(Hurdle, names, comparisons, thresholds))
            yield Test(number, rule, arm or _arm_named(protocol, written), hurdles)


def _arm_named(protocol: Protocol, metrics: list[str]) -> str | None:
    """The arm that a rule names itself, as in `NAME.ARM.metric`, if it names just one."""
    named = {name.partition(".")[2].rpartition(".")[0] for name in metrics} & set(protocol.arms)
    return named.pop() if len(named) == 1 else None


@dataclass(frozen=True)
class Answer:
    """How a test came out. Each flag is a boolean, or an array of them for a batch."""

    test: Test
    applies: Any
    fired: Any
    undecided: Any


def _any(flags: Iterator[Any] | list[Any]) -> Any:
    return reduce(np.logical_or, flags, np.False_)


def _answer(protocol: Protocol, test: Test, cut: Cut, metrics: Mapping[str, Estimate]) -> Answer:
    applies = np.asarray(cut.is_active(protocol.arms.index(test.arm)) if test.arm else True)
    if test.rule.from_count:
        endpoint = protocol.endpoint_name(test.rule.when[0].analysis)
        arms = cut.at_once.get(endpoint) or cut.totals[endpoint]
        applies = applies & (sum(arm.evidence for arm in arms) >= test.rule.from_count)
    failed: Any = np.False_
    unsure = missed = failed
    for hurdle in test.hurdles:
        estimate = metrics.get(hurdle.metric, Estimate(np.nan))
        close: Any = np.False_
        if np.any(estimate.error):
            close = np.abs(estimate.value - hurdle.threshold) < TOO_CLOSE * estimate.error
        failed = failed | np.isnan(estimate.value)
        unsure = unsure | close
        missed = missed | ~(hurdle.cleared_by(estimate.value) | close)
    undecided = failed | (unsure & ~missed)
    return Answer(test, applies, applies & ~missed & ~undecided, applies & undecided)


@dataclass(frozen=True)
class Verdict:
    answers: tuple[Answer, ...]
    final: bool
    #: Where rules are tried arm by arm: whether each arm, control apart, is still in the trial.
    contenders: Mapping[str, Any] = field(default_factory=dict)
    #: Whether it is futility when drop rules would leave no arm on trial. It is non-binding.
    stops_when_none_is_left: bool = True

    def fired(self, signal: str, arm: str | None = None) -> Any:
        """Where some rule for this signal fired, for any arm or for one."""
        mine = [each for each in self.answers if each.test.rule.signal == signal]
        return _any(each.fired for each in mine if arm is None or each.test.arm == arm)

    def _for_all_that_remain(self, *signals: str) -> Any:
        spared = _any(
            np.logical_and(active, ~_any(self.fired(signal, arm) for signal in signals))
            for arm, active in self.contenders.items()
        )
        return ~spared & _any(list(self.contenders.values()))

    def _futile(self) -> Any:
        """One arm's futility does not end a trial of many: every arm that remains must be out."""
        mine = [each for each in self.answers if each.test.rule.signal == "futility"]
        whole_trial = _any(each.fired for each in mine if each.test.arm not in self.contenders)
        if self.stops_when_none_is_left and not self.final:
            return whole_trial | self._for_all_that_remain("futility", "drop")
        return whole_trial | self._for_all_that_remain("futility")

    @cached_property
    def _droppable(self) -> dict[str, Any]:
        """The control and the last arms on trial are never dropped."""
        allowed = ~self._for_all_that_remain("drop") & (not self.final)
        return {arm: self.fired("drop", arm) & allowed for arm in self.contenders}

    @cached_property
    def signals(self) -> dict[Signal, Any]:
        """Where each signal is given. Exactly one holds for each entry of a batch."""
        in_precedence = {
            Signal.HARM: self.fired("harm"),
            Signal.NOT_EVALUATED: _any(each.undecided for each in self.answers),
            Signal.SUCCESS: self.fired("success"),
            Signal.FUTILITY: self._futile(),
            Signal.DROP: _any(list(self._droppable.values())),
            Signal.INCONCLUSIVE if self.final else Signal.CONTINUE: np.True_,
        }
        signals, open_ = dict.fromkeys(Signal, np.False_), np.True_
        for signal, holds in in_precedence.items():
            signals[signal], open_ = open_ & holds, open_ & ~holds
        return signals

    @property
    def signal(self) -> Signal:
        """The signal of a single look."""
        return next(signal for signal, holds in self.signals.items() if holds)

    @cached_property
    def drops(self) -> dict[str, Any]:
        """For each arm on trial, where the look advises dropping it."""
        return {arm: fired & self.signals[Signal.DROP] for arm, fired in self._droppable.items()}

    def arms_to_drop(self, *, automatic_only: bool = False) -> tuple[str, ...]:
        """The arms that a single look advises dropping, or those the protocol drops by itself."""
        fired = [each.test for each in self.answers if each.fired]
        automatic = {test.arm for test in fired if test.rule.automatic}
        advised = (arm for arm, dropped in self.drops.items() if dropped)
        return tuple(arm for arm in advised if arm in automatic or not automatic_only)

    def binding_only(self) -> Self:
        """The verdict if non-binding futility is ignored."""
        kept = [
            each
            for each in self.answers
            if each.test.rule.signal != "futility" or each.test.rule.binding
        ]
        return replace(self, answers=tuple(kept), stops_when_none_is_left=False)


def judge(protocol: Protocol, cut: Cut, place: Place, metrics: Mapping[str, Estimate]) -> Verdict:
    """Apply the rules. A metric that is missing or NaN leaves its rule undecided."""
    tests = list(tests_at(protocol, place, metrics))
    # With two arms, a rule that is tried for just one of them speaks for the trial.
    by_arm = len(protocol.arms) > 2 or len({test.number for test in tests}) < len(tests)
    contenders = protocol.compared_arms if by_arm else ()
    return Verdict(
        tuple(_answer(protocol, test, cut, metrics) for test in tests),
        place.final,
        {arm: cut.is_active(protocol.arms.index(arm)) for arm in contenders},
    )
