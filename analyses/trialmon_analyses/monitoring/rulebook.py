"""A protocol's rules with their plugins loaded, to judge many possible looks quickly."""

from dataclasses import dataclass, field
from functools import cached_property

from .analyses import BoundAnalysis, bind
from .contract import Estimate, Metric
from .cut import Cut
from .protocol import Protocol
from .schedule import Place
from .verdict import Test, Verdict, judge, tests_at


@dataclass(frozen=True)
class Rulebook:
    """Computes only the metrics that rules use. Unlike at a live look, a plugin may raise."""

    protocol: Protocol
    _tests: dict[object, list[Test]] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def analyses(self) -> dict[str, BoundAnalysis]:
        protocol = self.protocol
        used = [protocol.metric_of(rule, each) for rule in protocol.rules for each in rule.when]
        names = dict.fromkeys(metric.partition(".")[0] for metric in used)
        return {name: bind(protocol, name) for name in names}

    @cached_property
    def declared(self) -> dict[str, Metric]:
        return {
            name: metric
            for analysis in self.analyses.values()
            for name, metric in analysis.declared.items()
        }

    def tests(self, place: Place) -> list[Test]:
        if (key := (place.kind, place.index, place.success_index)) not in self._tests:
            self._tests[key] = list(tests_at(self.protocol, place, self.declared))
        return self._tests[key]

    def metrics(self, cut: Cut, place: Place, seed: int = 0) -> dict[str, Estimate]:
        wanted = {hurdle.metric for test in self.tests(place) for hurdle in test.hurdles}
        return {
            name: estimate
            for analysis in self.analyses.values()
            for name, estimate in analysis.metrics(cut, place, wanted, seed).items()
        }

    def judge(self, cut: Cut, place: Place, seed: int = 0) -> Verdict:
        return judge(self.protocol, cut, place, self.metrics(cut, place, seed))
