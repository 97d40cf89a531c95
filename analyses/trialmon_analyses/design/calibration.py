"""The threshold that holds false positives at a level, and the size that reaches a power."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from ..blocks import Part
from ..monitoring.protocol import Protocol, Scenario
from ..monitoring.reading import protocol_text, read_protocol
from ..phrasing import as_written
from ..problems import Problem, Refusal, refuse_if_any, suggestion
from .candidates import Brief, Candidates
from .engines import TRIALS, Engine
from .results import WorstCase
from .search import first_that, teeth
from .signal_maps import SignalMap
from .variants import Dial, least_size, resized, rewritten, size_step

#: The largest final size that is tried.
MAX_SIZE = 20_000


class Option(Part):
    """A threshold and a size, and the error rates they give."""

    metric: str
    threshold: float
    #: The final look's count, unless the looks are on dates.
    size: int | None
    #: The highest over the null scenarios, with non-binding futility ignored.
    false_positives: float | None
    #: Where that is reached, if the control's rate was searched.
    worst_case: WorstCase | None
    #: With every rule obeyed.
    power: float | None
    #: Whether any of these figures was simulated.
    simulated: bool

    def applied_to(self, source: str | bytes) -> str:
        """The protocol's text with this threshold and size. Comments and layout are kept."""
        text = protocol_text(source.encode() if isinstance(source, str) else source)
        old = read_protocol(text)
        new = Dial.of(old, self.metric).turned(self.threshold)
        text = rewritten(text, old, resized(new, self.size) if self.size else new)
        read_protocol(text)
        return text


class Calibration(Part):
    #: What was asked for.
    false_positives: float | None
    power: float | None
    #: The scenario that the power is for.
    scenario: str | None
    #: With a power: the smallest size that reaches it. Else the protocol's own size.
    first: Option
    #: From this size, every size up to `checked_to` reaches the power. None if simulated.
    steady: Option | None = None
    checked_to: int | None = None


def calibrate(
    protocol: Protocol,
    *,
    false_positives: float | None = None,
    power: float | None = None,
    scenario: str | None = None,
    metric: str | None = None,
    control_rates: tuple[float, float] = (0.0, 1.0),
    engine: Engine = "auto",
    trials: int = TRIALS,
    seed: int = 0,
    progress: Callable[[float, str], None] = lambda done, doing: None,
) -> Calibration:
    """Find the threshold, the size, or both: each size then gets its own threshold.

    `progress` is told a rough share done and what is being tried. It may raise, to cancel.
    """
    refuse_if_any(_problems(protocol, false_positives, power, control_rates))
    dial = Dial.of(protocol, metric)
    scenario = _scenario_for_power(protocol, scenario, needed=power is not None)
    nulls = {name: each for name, each in protocol.scenarios.items() if each.null}
    hoped: dict[str, Scenario] = {scenario: protocol.scenarios[scenario]} if scenario else {}
    search = _Search(
        dial, Brief(nulls, hoped, control_rates, engine, trials, seed), false_positives, progress
    )
    first, steady, checked_to = (None, None, None) if power is None else search.sizes(power)
    calibration = Calibration(
        false_positives=false_positives,
        power=power,
        scenario=scenario,
        first=search.option(first),
        steady=search.option(steady) if steady else None,
        checked_to=checked_to,
    )
    progress(1.0, "Done")
    return calibration


def _problems(
    protocol: Protocol, level: float | None, power: float | None, rates: tuple[float, float]
) -> list[Problem]:
    problems = [
        Problem(name, f"Give a probability between 0 and 1, such as {example}, not {value:g}.")
        for name, value, example in [("false positives", level, 0.025), ("power", power, 0.8)]
        if value is not None and not 0 < value < 1
    ]
    if level is None and power is None:
        problems.append(Problem("", "Give a false-positive rate, a power, or both."))
    if level is not None and not any(each.null for each in protocol.scenarios.values()):
        problems.append(Problem("scenarios", "False positives need a scenario with `null = true`."))
    if power is not None and protocol.looks.dates:
        problems.append(Problem("looks", "Looks on dates have no size to calibrate."))
    if not 0 <= rates[0] <= rates[1] <= 1:
        problems.append(Problem("control rates", "Give a lower and a higher rate, from 0 to 1."))
    return problems


def _scenario_for_power(protocol: Protocol, name: str | None, *, needed: bool) -> str | None:
    hoped = [name for name, each in protocol.scenarios.items() if not each.null]
    if name is not None and name not in hoped:
        raise Refusal(f'"{name}" is not a scenario with an effect. {suggestion(name, hoped)}')
    if needed and not hoped:
        raise Refusal(Problem("scenarios", "Power needs a scenario that is not `null`."))
    return name or next(iter(hoped), None)


@dataclass
class _Search:
    dial: Dial
    brief: Brief
    level: float | None
    progress: Callable[[float, str], None]
    #: The place among `settings` where the last search ended, as the next starts there.
    _guess: int | None = None
    _reaching: dict[int, bool] = field(default_factory=dict)
    _harm_maps: dict[object, SignalMap] = field(default_factory=dict)
    _tries: int = 0

    @cached_property
    def settings(self) -> tuple[float, ...]:
        return self.dial.settings()

    def _candidates(self, size: int | None) -> Candidates:
        def tell(threshold: float) -> None:
            self._tries += 1
            at = f" at a size of {size:,}" if size else ""
            share = self._tries / (self._tries + (60 if size else 8))
            self.progress(share, f"Trying a threshold of {as_written(threshold)}{at}")

        return Candidates(self.dial, size, self.brief, tell, self._harm_maps)

    def _loosest(self, holds: Callable[[float], bool]) -> float | None:
        settings, stride = self.settings, 16
        if self._guess is None:
            gaps = [abs(each - self.dial.value) for each in settings]
            self._guess, stride = gaps.index(min(gaps)), 256

        def tried(place: int) -> bool:
            self._guess = place
            return holds(settings[place])

        place = first_that(tried, range(len(settings)), self._guess, stride)
        return None if place is None else settings[place]

    def option(self, size: int | None) -> Option:
        self._harm_maps.clear()  # the figures that are reported owe nothing to another size
        candidates, level = self._candidates(size), self.level
        threshold: float | None = self.dial.value
        if level is not None:
            threshold = self._loosest(lambda each: candidates.is_safe(each, level))
        if threshold is None:
            strictest = self.settings[-1]
            raise Refusal(
                f"No threshold on {self.dial.condition.metric} holds false positives at"
                f" {level:.3g}: at {as_written(strictest)} they are still"
                f" {candidates.false_positives(strictest)[0]:.3g}. Look at the other success rules"
                " and the priors, or narrow the range of the control's rates."
            )
        chance, worst = candidates.false_positives(threshold) if self.brief.nulls else (None,) * 2
        counts = self.dial.protocol.looks.counts
        return Option(
            metric=self.dial.condition.metric,
            threshold=threshold,
            size=size or (counts[-1] if counts else None),
            false_positives=chance,
            worst_case=worst,
            power=candidates.power(threshold) if self.brief.hoped else None,
            simulated=candidates.simulated,
        )

    def _reaches(self, size: int, power: float) -> bool:
        """Whether the size's own threshold gives the power, which seldom takes finding it."""
        candidates, level = self._candidates(size), self.level
        if level is None:
            return candidates.power(self.dial.value) >= power

        def safe(threshold: float) -> bool:
            # A stricter threshold lowers both rates, so if both pass or both fail, that is that.
            is_safe = candidates.is_safe(threshold, level)
            if is_safe == (candidates.power(threshold) >= power):
                raise _Settled(is_safe)
            return is_safe

        try:
            self._loosest(safe)
        except _Settled as settled:
            return settled.reaches
        return False

    def sizes(self, power: float) -> tuple[int, int | None, int | None]:
        """The first size with the power, the size from which it stays, and the last one tried."""
        protocol = self.dial.protocol
        step, own = size_step(protocol), protocol.looks.counts[-1]
        among = range(-(-least_size(protocol) // step) * step, max(MAX_SIZE, 2 * own) + 1, step)

        def reaches(size: int) -> bool:
            if size not in self._reaching:
                self._reaching[size] = self._reaches(size, power)
            return self._reaching[size]

        crossing = first_that(reaches, among, own, max(own // (2 * step), 1))
        if crossing is None:
            raise Refusal(
                f"No size up to the limit of {among[-1]:,} reaches a power of {power:.3g}. Ask for"
                " less power, choose a scenario with a larger effect, or loosen the futility rules."
            )
        if self._candidates(crossing).would_simulate():
            return crossing, None, None
        # One arm's teeth are longer, and cheaper to walk.
        root = math.sqrt(crossing)
        patience = max(30, 4 * root) if len(protocol.arms) == 1 else max(10, root / 2)
        return teeth(reaches, among, crossing, math.ceil(patience))


class _Settled(Exception):
    def __init__(self, reaches: bool) -> None:
        self.reaches = reaches
