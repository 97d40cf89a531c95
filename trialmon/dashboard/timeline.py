"""Metrics over time, as charts. They are drawn from declarations, so any plugin gets them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from trialmon_analyses.blocks import Axis, Band, Chart, Mark, Series, Table
from trialmon_analyses.inference import EVIDENCE_SCALE
from trialmon_analyses.monitoring import Metric, Protocol
from trialmon_analyses.monitoring.analyses import thresholds_of
from trialmon_analyses.monitoring.endpoints import Followed, Totals
from trialmon_analyses.monitoring.finding import Finding
from trialmon_analyses.monitoring.protocol import AT_ONCE
from trialmon_analyses.monitoring.schedule import Place, as_planned
from trialmon_analyses.monitoring.sentences import name_of_look
from trialmon_analyses.monitoring.verdict import tests_at
from trialmon_analyses.phrasing import as_written, capitalised, power_of_ten, spoken

PROBABILITY = Axis(title="Probability", scale="probability")
PATH_NOTE = "The path between looks is description only. Rules apply at the looks."
#: With more looks than this, marking each would hide the chart.
MOST_MARKS = 8
MOST_THRESHOLDS = 200


def _arm_of(metric: Metric) -> str:
    """The middle of `NAME.ARM.metric`, if there is one."""
    return metric.name.partition(".")[2].rpartition(".")[0]


def _label(metric: Metric) -> str:
    arm, label = _arm_of(metric), metric.label or spoken(metric.name.rpartition(".")[2])
    return f"{arm}: {label}" if arm and arm != label else label


@dataclass(frozen=True)
class Held:
    """What a chart needs of a finished look, on the server or off it."""

    protocol: Protocol
    place: Place
    #: The primary endpoint's outcomes, or its events if it is followed over time.
    evidence: int
    metrics: Mapping[str, float | None]
    #: How many arms had been dropped.
    dropped: int = 0

    def __str__(self) -> str:
        return name_of_look(self.protocol, self.place)

    @property
    def analyses(self) -> tuple[str, ...]:
        return self.place.analyses(self.protocol)


@dataclass(frozen=True)
class Timeline:
    #: The version in force. Each look has its own, which an amendment may have replaced.
    protocol: Protocol
    #: Finished looks in order. The last one's findings say what there is to draw.
    looks: Sequence[Held]
    #: The path of the last one's cut.
    path: tuple[Totals, ...]

    def charts(self, finding: Finding) -> Iterator[Chart]:
        regions = [each for each in finding.declared if each.kind == "region"]
        by_arm: dict[str, list[Metric]] = {}
        for metric in regions:
            by_arm.setdefault(_arm_of(metric), []).append(metric)
        # Either each comparison has regions of its own, or the arms are themselves the regions.
        for arm, group in by_arm.items() if len(by_arm) < len(regions) else []:
            yield self._stack(finding, group, f" for {arm}" * bool(arm))
        if regions and len(by_arm) == len(regions):
            yield self._stack(finding, regions, "")
        # The stack and the answer already show what rules read of the regions.
        shown = [
            each
            for each in finding.declared
            if each.kind != "region"
            and (
                each.charted or (each.name in self._ruled and each.kind != "number" and not regions)
            )
        ]
        for kind in ("probability", "log10_bayes_factor"):
            if metrics := [each for each in shown if each.kind == kind]:
                yield self._lines(finding, metrics)
        numbers: dict[str, list[Metric]] = {}
        for metric in (each for each in shown if each.kind == "number"):
            numbers.setdefault(metric.name.rpartition(".")[2], []).append(metric)
        yield from (self._lines(finding, metrics) for metrics in numbers.values())

    @cached_property
    def _ruled(self) -> dict[str, list[float]]:
        found: dict[str, list[float]] = {}
        versions = {id(look.protocol): look.protocol for look in self.looks}
        for protocol in [*versions.values(), self.protocol]:
            for name, thresholds in thresholds_of(protocol).items():
                found.setdefault(name, []).extend(thresholds)
        return found

    def _is_alike(self, protocol: Protocol, metric: str) -> bool:
        """Whether a version means by a metric's name what the latest look does."""
        name = metric.partition(".")[0].removesuffix(AT_ONCE)
        return protocol.analyses.get(name) == self.looks[-1].protocol.analyses.get(name)

    @cached_property
    def _by_events(self) -> bool:
        """Follow-up informs by its events, where other endpoints do by their outcomes."""
        return isinstance(self.protocol.endpoints[self.protocol.primary], Followed)

    @cached_property
    def _axis(self) -> Axis:
        return Axis(title="Events" if self._by_events else "Outcomes known")

    @cached_property
    def _x(self) -> list[float]:
        return [look.evidence for look in self.looks]

    @cached_property
    def _path_x(self) -> list[float]:
        known = np.array([arm.evidence for arm in self.path])
        return [*known.sum(axis=0).tolist()] if len(known) else []

    @cached_property
    def _places(self) -> list[tuple[float, Place, Protocol]]:
        """The planned looks held, and those to come where their size is known."""
        looks = self.protocol.looks
        planned = (look for look in self.looks if look.place.kind == "planned")
        held = [(look.evidence, look.place, look.protocol) for look in planned]
        to_come = range(held[-1][1].index + 1 if held else 0, len(looks.counts))
        step = math.ceil(len(to_come) / MOST_THRESHOLDS) or 1
        ahead = [as_planned(self.protocol, index) for index in to_come[::-step][::-1]]
        on_axis = (looks.count == "events") == self._by_events
        return [*held, *((place.count, place, self.protocol) for place in ahead if on_axis)]

    def _values(self, metric: Metric) -> list[float | None]:
        return [
            look.metrics.get(metric.name) if self._is_alike(look.protocol, metric.name) else None
            for look in self.looks
        ]

    def _shown(self, metric: Metric, value: float | None) -> str:
        if value is None:
            return "not available"
        text = metric.show(value, self._ruled.get(metric.name, ()))
        logarithm = metric.kind == "log10_bayes_factor"
        return f"{power_of_ten(value)} (log₁₀ {text})" if logarithm else text

    def _at_looks(self, metric: Metric) -> list[str]:
        return [self._shown(metric, value) for value in self._values(metric)]

    def _table(self, title: str, metrics: Sequence[Metric]) -> Table:
        columns = [[str(look) for look in self.looks], [f"{x:,}" for x in self._x]]
        return Table(
            title=title,
            header=[
                "Look",
                self._axis.title.split()[0],
                *(capitalised(_label(each)) for each in metrics),
            ],
            rows=[list(row) for row in zip(*columns, *map(self._at_looks, metrics), strict=True)],
        )

    def _stack(self, finding: Finding, metrics: list[Metric], whose: str) -> Chart:
        running = len(self._path_x) > 1 and all(each.name in finding.path for each in metrics)
        # Where the arms are the regions, the path leaves out the arms now dropped, and so would
        # contradict the looks that still had them.
        fuller = [look.evidence for look in self.looks if look.dropped != self.looks[-1].dropped]
        since = fuller[-1] if fuller and not whose else -1

        def layer(metric: Metric) -> Series:
            path = zip(self._path_x, finding.path[metric.name], strict=True) if running else ()
            points = {at: value for at, value in path if at > since}
            points |= dict(zip(self._x, self._values(metric), strict=True))
            x = sorted(points)
            return Series(
                name=metric.label if whose else _label(metric),
                x=x,
                y=[points[at] for at in x],
                labels=[self._shown(metric, points[at]) for at in x],
                style="stack",
                colour=metric.favour,
            )

        title = f"{finding.title}{whose}, over time"
        marks = [Mark(name=str(look), x=look.evidence) for look in self.looks]
        return Chart(
            title=title,
            x=self._axis,
            y=PROBABILITY,
            series=[layer(each) for each in metrics],
            marks=marks if len(marks) <= MOST_MARKS else [],
            note=PATH_NOTE if running else "",
            table=self._table(title, metrics),
        )

    def _thresholds(self, metrics: Sequence[Metric]) -> Iterator[Series]:
        names, found = {each.name for each in metrics}, dict[Any, dict[float, float]]()
        for x, place, protocol in self._places if names & self._ruled.keys() else ():
            for test in tests_at(protocol, place, self.looks[-1].metrics):
                drawn = (each for each in test.hurdles if each.metric in names)
                for hurdle in (each for each in drawn if self._is_alike(protocol, each.metric)):
                    key = (test.rule.signal, test.number, hurdle.comparison)
                    found.setdefault(key, {})[x] = hurdle.threshold
        for (signal, _, comparison), points in found.items():
            yield Series(
                name=f"{signal} if {spoken(comparison)}",
                x=list(points),
                y=list(points.values()),
                labels=[as_written(each) for each in points.values()],
                style="threshold",
                colour="futility" if signal == "drop" else signal,
            )

    def _lines(self, finding: Finding, metrics: list[Metric]) -> Chart:
        series, first = [], metrics[0]
        for metric in metrics:
            name, path = _label(metric), finding.path.get(metric.name)
            if path:
                series.append(Series(name=name, x=self._path_x, y=path, style="path", legend=False))
            series.append(
                Series(
                    name=name,
                    x=self._x,
                    y=self._values(metric),
                    labels=self._at_looks(metric),
                    style="points" if path else "line",
                )
            )
        evidence = first.kind == "log10_bayes_factor"
        axis = Axis(title="Bayes factor", scale="log10") if evidence else PROBABILITY
        title = capitalised(first.meaning.replace("the log₁₀ ", "the ")).rstrip(",")
        if _arm_of(first):
            title = f"{finding.title} for each arm, over time"
        return Chart(
            title=title,
            x=self._axis,
            y=Axis(title=capitalised(first.label)) if first.kind == "number" else axis,
            series=[*series, *self._thresholds(metrics)],
            bands=_evidence_bands() if evidence else [],
            note=PATH_NOTE if any(each.style == "path" for each in series) else "",
            table=self._table(title, metrics),
        )


def _evidence_bands() -> list[Band]:
    """Noël's scale, on both sides of a Bayes factor of 1."""
    edges = [*(math.log10(bound) for bound, _ in EVIDENCE_SCALE), 1e6]
    names = [name for _, name in EVIDENCE_SCALE]
    bands = [Band(name=names[0], low=-edges[1], high=edges[1], colour=0.0)]
    for step, (low, high) in enumerate(pairwise(edges[1:]), 1):
        depth = step / (len(names) - 1)
        bands.append(Band(name=f"{names[step]}, for", low=low, high=high, colour=depth))
        bands.append(Band(name=f"{names[step]}, against", low=-high, high=-low, colour=-depth))
    return bands
