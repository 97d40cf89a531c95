"""A protocol's analyses, each bound to its plugin and asked of each comparison."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..blocks import Block
from ..problems import Problem, Refusal
from .contract import ANALYSES, Analysis, Context, Estimate, Metric, Question
from .cut import Cut
from .protocol import AT_ONCE, Protocol
from .schedule import Place


def for_arm(metric: str, arm: str) -> str:
    """`NAME.metric` as `NAME.ARM.metric`."""
    return metric.replace(".", f".{arm}.", 1)


def thresholds_of(protocol: Protocol) -> dict[str, list[float]]:
    """Every threshold that a rule holds each metric to."""
    found: dict[str, set[float]] = {}
    for rule in protocol.rules:
        for condition in rule.when:
            metric = protocol.metric_of(rule, condition)
            for name in [metric, *(for_arm(metric, arm) for arm in protocol.arms)]:
                found.setdefault(name, set()).update(condition.thresholds)
    return {name: sorted(values) for name, values in found.items()}


@dataclass(frozen=True)
class BoundAnalysis:
    """Metrics go by their full names here: `NAME.metric`, or `NAME.ARM.metric` with many arms."""

    protocol: Protocol
    name: str
    plugin: Analysis

    @cached_property
    def questions(self) -> dict[str, Question]:
        """Each question, by the prefix of its metrics' names."""
        protocol, endpoint = self.protocol, self.protocol.endpoint_name(self.name)
        if self.plugin.scope == "all_arms" or len(protocol.arms) == 1:
            return {f"{self.name}.": Question(protocol, endpoint, protocol.arms)}
        if protocol.control not in protocol.arms or protocol.control is None:
            raise Refusal("This analysis compares arms with a control. Name one with `control`.")
        many = len(protocol.arms) > 2
        return {
            f"{self.name}.{arm}." if many else f"{self.name}.": Question(
                protocol, endpoint, (arm, protocol.control)
            )
            for arm in protocol.compared_arms
        }

    def problems(self) -> Iterator[Problem]:
        kind = self.protocol.endpoint_of(self.name).type
        if kind not in self.plugin.endpoint_types:
            yield Problem("plugin", f"This plugin does not serve a {kind} endpoint.")
            return
        if self.plugin.needs == "rows" and self.protocol.entry == "totals":
            yield Problem("plugin", "This plugin needs each participant's data, not totals.")
        for question in self.questions.values():
            yield from self.plugin.check(question)

    @cached_property
    def _metrics(self) -> dict[str, Sequence[Metric]]:
        return {prefix: self.plugin.declares(each) for prefix, each in self.questions.items()}

    @cached_property
    def declared(self) -> dict[str, Metric]:
        note = ", counting events so far among all enrolled," * self.name.endswith(AT_ONCE)
        return {
            prefix + each.name: replace(each, name=prefix + each.name, meaning=each.meaning + note)
            for prefix, metrics in self._metrics.items()
            for each in metrics
        }

    @property
    def is_forecast(self) -> bool:
        """Whether it is too dear to run between looks, as a forecast is."""
        return not any(metric.running for metric in self.declared.values())

    @cached_property
    def _thresholds(self) -> dict[str, dict[str, list[float]]]:
        """By the prefix of each question, and then by the short name of each of its metrics."""
        held = thresholds_of(self.protocol)
        return {
            prefix: {each.name: held.get(prefix + each.name, []) for each in metrics}
            for prefix, metrics in self._metrics.items()
        }

    def _contexts(
        self, cut: Cut, place: Place, wanted: Collection[str], seed: int
    ) -> Iterator[tuple[str, Context]]:
        if self.name.endswith(AT_ONCE):
            cut = replace(cut, totals={**cut.totals, **cut.at_once})
        for prefix, question in self.questions.items():
            thresholds = self._thresholds[prefix]
            if asked := frozenset(name for name in thresholds if prefix + name in wanted):
                yield prefix, Context(question, cut, place, asked, thresholds, seed)

    def metrics(
        self, cut: Cut, place: Place, wanted: Collection[str] | None = None, seed: int = 0
    ) -> dict[str, Estimate]:
        """The wanted metrics, or all of them, for a look or a batch."""
        found: dict[str, Estimate] = {}
        wanted = self.declared if wanted is None else wanted
        for prefix, context in self._contexts(cut, place, wanted, seed):
            given = self.plugin.metrics(context)
            if missing := context.wanted - given.keys():
                raise LookupError(f"it declares {', '.join(sorted(missing))} but gave no value")
            found |= {prefix + name: given[name] for name in given if name in context.wanted}
        return found

    def explain(
        self, cut: Cut, place: Place, metrics: Mapping[str, Estimate], seed: int = 0
    ) -> Iterator[Block]:
        for prefix, context in self._contexts(cut, place, metrics, seed):
            own = {name: metrics[prefix + name] for name in context.wanted}
            yield from self.plugin.explain(context, own)


def bind(protocol: Protocol, name: str) -> BoundAnalysis:
    """Load an analysis's plugin and give it its settings, or raise Refusal."""
    choice = protocol.analyses[name.removesuffix(AT_ONCE)]
    plugin = ANALYSES.configure(choice.plugin, choice.settings)
    return BoundAnalysis(protocol, name, plugin.suited_to(protocol, protocol.endpoint_of(name)))
