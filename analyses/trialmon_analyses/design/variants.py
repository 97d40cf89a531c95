"""A protocol with another success threshold or another size, and the same changes to its text."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from ..monitoring.analyses import for_arm
from ..monitoring.protocol import Condition, Looks, Protocol, Rule
from ..monitoring.rulebook import Rulebook
from ..problems import Refusal, suggestion
from ..settings import MAX_PARTICIPANTS

#: With more looks than this, `every` keeps its value and the number of looks changes.
_FEW_LOOKS = 20


@cache
def _probabilities() -> tuple[float, ...]:
    """From 0.00001 to 0.99999, with three significant figures in the nearer tail."""
    tails = [step / 10**digits for digits in range(7, 2, -1) for step in range(100, 1000)]
    tails = [tail for tail in tails if tail < 0.5]
    return (*tails, 0.5, *(round(1 - tail, 7) for tail in reversed(tails)))


@dataclass(frozen=True)
class Dial:
    """The success threshold that calibration turns: one condition's, at its rule's last look."""

    protocol: Protocol
    condition: Condition

    @classmethod
    def of(cls, protocol: Protocol, metric: str | None = None) -> Self:
        """The condition on that metric, or the first, of the success rule that applies last."""
        planned = protocol.looks.planned
        rules = [rule for rule in protocol.rules if rule.signal == "success"]
        if not rules:
            raise Refusal("There is no success rule to calibrate.")
        rules.sort(key=lambda rule: -planned.index(rule.looks(protocol.looks)[-1]))
        conditions = [each for rule in rules for each in rule.when]
        for condition in conditions:
            if metric in {None, condition.metric}:
                return cls(protocol, condition)
        hint = suggestion(metric or "", [each.metric for each in conditions])
        raise Refusal(f'No success rule has a condition on "{metric}". {hint}')

    @property
    def value(self) -> float:
        return self.condition.thresholds[-1]

    def _sign(self, condition: Condition) -> int:
        return 1 if condition.comparison in {"above", "at_least"} else -1

    def settings(self) -> tuple[float, ...]:
        """The thresholds to choose from, loosest first."""
        declared, metric = Rulebook(self.protocol).declared, self.condition.metric
        names = [metric, *(for_arm(metric, arm) for arm in self.protocol.arms)]
        kind = next(declared[name].kind for name in names if name in declared)
        values = _probabilities()
        if kind not in {"region", "probability"}:
            values = tuple(step / 100 for step in range(-2000, 2001))
        return values[:: self._sign(self.condition)]

    def turned(self, value: float) -> Protocol:
        """The protocol with that threshold, and with each `guarantee` that equalled the old."""
        analyses = {
            name: each.changed(guarantee=value)
            if each.settings.get("guarantee") == self.value and self._may_follow(name, value)
            else each
            for name, each in self.protocol.analyses.items()
        }
        rules = tuple(self._rule(rule, value) for rule in self.protocol.rules)
        return self.protocol.changed(rules=rules, analyses=analyses)

    def _may_follow(self, analysis: str, value: float) -> bool:
        """Not if the dial is on that forecast itself, where the two are different things."""
        return analysis != self.condition.analysis and 0 < value < 1

    def _rule(self, rule: Rule, value: float) -> Rule:
        if rule.signal != "success":
            return rule
        sign = self._sign(self.condition)
        alike = [each for each in rule.when if self._sign(each) == sign]
        moving = [each for each in alike if each.metric == self.condition.metric]
        # The other side of a two-sided question has a rule of its own, at the same threshold.
        moving = moving or [each for each in alike[:1] if each.thresholds[-1] == self.value]

        def moved(old: float) -> float:
            """A stricter interim threshold stays, unless the new one overtakes it."""
            overtaken = sign * self.value < sign * old < sign * value
            return value if old == self.value or overtaken else old

        when = tuple(
            each.changed(**{each.comparison: tuple(map(moved, each.thresholds))})
            if any(each is one for one in moving)
            else each
            for each in rule.when
        )
        return rule.changed(when=when)


def size_step(protocol: Protocol) -> int:
    """Sizes that are multiples of this fill the arms exactly to their ratio."""
    if protocol.looks.count == "events":
        return 1
    return sum(protocol.ratio) // math.gcd(*protocol.ratio)


def _keeps_spacing(protocol: Protocol) -> bool:
    looks = protocol.looks
    tied_to_looks = any(
        (rule.at and rule.at != looks.planned[-1:])
        or any(len(each.thresholds) > 1 for each in rule.when)
        for rule in protocol.rules
    )
    return bool(looks.every) and len(looks.planned) > _FEW_LOOKS and not tied_to_looks


def least_size(protocol: Protocol) -> int:
    return 1 if _keeps_spacing(protocol) else len(protocol.looks.planned)


def resized(protocol: Protocol, size: int) -> Protocol:
    """The same looks at the same shares of a new final size. Very frequent looks keep their gap."""
    old = protocol.looks
    if size == old.counts[-1]:
        return protocol
    cap = old.max_enrolled and min(-(-old.max_enrolled * size // old.counts[-1]), MAX_PARTICIPANTS)
    looks = old.changed(at=None, every=old.every, final=size, max_enrolled=cap)
    if _keeps_spacing(protocol):
        moved: dict[Any, int] = {old.counts[-1]: size}
    else:
        looks = _stretched(old, looks, size)
        moved = dict(zip(old.counts, looks.counts, strict=True))
    rules = tuple(
        rule.changed(at=tuple(moved[look] for look in rule.at)) if rule.at else rule
        for rule in protocol.rules
    )
    return protocol.changed(looks=looks, rules=rules)


def _stretched(old: Looks, new: Looks, size: int) -> Looks:
    number = len(old.counts)
    if old.every:
        even = new.changed(every=-(-old.every * size // old.counts[-1]))
        if len(even.counts) == number:
            return even
    counts = [0]
    for place, count in enumerate(old.counts, 1):
        # Each look needs a count of its own, and must leave one for each look after it.
        scaled = round(count * size / old.counts[-1])
        counts.append(min(max(scaled, counts[-1] + 1), size - number + place))
    return new.changed(at=tuple(counts[1:]), every=None, final=None)


def rewritten(text: str, old: Protocol, new: Protocol) -> str:
    """The text of `old`, changed to say `new`. Comments and layout are kept."""
    import tomlkit  # slow to import, and needed for this alone

    document: Any = tomlkit.parse(text)
    for key in ("at", "every", "final", "max_enrolled"):
        _write(document["looks"], key, getattr(old.looks, key), getattr(new.looks, key))
    for name, choice in new.analyses.items():
        guarantees = (each.settings.get("guarantee") for each in (old.analyses[name], choice))
        _write(document["analyses"][name], "guarantee", *guarantees)
    for table, before, after in zip(document["rules"], old.rules, new.rules, strict=True):
        _write(table, "at", before.at, after.at)
        written = table["when"] if isinstance(table["when"], list) else [table["when"]]
        for entry, was, now in zip(written, before.when, after.when, strict=True):
            _write(entry, was.comparison, was.thresholds, now.thresholds)
    return tomlkit.dumps(document)


def _write(table: Any, key: str, old: Any, new: Any) -> None:
    if new == old:
        return
    if new is None:
        del table[key]
    elif isinstance(table.get(key), list):
        for place, value in enumerate(new):  # one by one, to keep the comments between them
            table[key][place] = value
    elif isinstance(new, tuple):
        table[key] = new[0] if len(new) == 1 else list(new)
    else:
        table[key] = new
