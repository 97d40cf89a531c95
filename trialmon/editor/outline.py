"""The editor's sections. Their boxes come from the declarations of whatever the file names."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, get_type_hints

from pydantic import BaseModel

from trialmon_analyses.allocation import ALLOCATORS
from trialmon_analyses.monitoring.contract import ANALYSES
from trialmon_analyses.monitoring.endpoints import ENDPOINT_TYPES, Endpoint
from trialmon_analyses.monitoring.protocol import Condition, Looks, Protocol, Rule, Scenario
from trialmon_analyses.monitoring.protocol.model import Allocation, AnalysisChoice
from trialmon_analyses.monitoring.protocol.rules import COMPARISONS
from trialmon_analyses.monitoring.truths import NATURES
from trialmon_analyses.problems import Refusal
from trialmon_analyses.registry import Registry

from .declarations import ANYTHING, Setting, Shape, label_of, settings_of, shape_of
from .document import Path
from .fields import Box, Builder, Button, Choice, Group, Node
from .reading import Reading
from .values import Spelling

_PROTOCOL = settings_of(Protocol)


def kinds(section: str | int) -> dict[str, Any]:
    """The classes that an entry of a section can be. A plugin that fails to load is left out."""
    if section == "endpoints":
        return dict(ENDPOINT_TYPES)
    registry: Registry[Any] = ANALYSES if section == "analyses" else ALLOCATORS
    return _loaded(registry, tuple(registry.names()))


@cache
def _loaded(registry: Registry[Any], names: tuple[str, ...]) -> dict[str, Any]:
    found = {}
    for name in names:
        with suppress(Refusal):
            found[name] = registry.load(name)
    return found


def declared_by(section: str | int, kind: object) -> dict[str, Setting]:
    """An entry's settings: those that every entry has, and those of its plugin or type."""
    shared: dict[object, type[BaseModel]] = {"analyses": AnalysisChoice, "allocation": Allocation}
    own = kinds(section).get(str(kind))
    return settings_of(shared.get(section, Endpoint)) | (settings_of(own) if own else {})


def _kind_choices(classes: dict[str, Any]) -> Iterator[Choice]:
    return ((name, getattr(each, "title", label_of(name))) for name, each in classes.items())


def _distinct(metrics: dict[str, str], chosen: str) -> list[Choice]:
    """A quantity that an analysis has under two names is offered under the first, or as chosen."""
    first: dict[tuple[str, str], str] = {}
    for name, label in metrics.items():
        first.setdefault((name.rpartition(".")[0], label.rpartition(" (")[0]), name)
    offered = {chosen, *first.values()}
    return [(name, label) for name, label in metrics.items() if name in offered]


@dataclass(frozen=True)
class Outline(Builder):
    reading: Reading

    def sections(self) -> list[Group]:
        looks = settings_of(Looks)
        plain = ("every", "final", "count", "at")
        in_order = [
            *(looks[key] for key in plain),
            *(s for s in looks.values() if s.key not in plain),
        ]
        timing = [*self.nodes(("looks",), in_order, plain), *self.strays(("looks",), looks)]
        timing[3].width = "wide"
        rules = self.get("rules")
        numbers = range(len(rules) if isinstance(rules, list) else 0)
        sections = [
            self._trial(),
            self._section("arms", self._arms(), "Add an arm"),
            self._section("endpoints", self._each("endpoints", self._endpoint), "Add an endpoint"),
            self._section("looks", timing),
            self._section("allocation", self._allocation()),
            self._section("analyses", self._each("analyses", self._analysis), "Add an analysis"),
            self._section("rules", [self._rule(index) for index in numbers], "Add a rule"),
            self._section("scenarios", self._each("scenarios", self._scenario), "Add a scenario"),
        ]
        if len(self.arms) < 2 and not self.keys("allocation"):
            del sections[4]
        for section in sections:
            _identify(section, "edit")
        return sections

    def _section(self, key: str, children: list[Node], add: str = "") -> Group:
        setting, button = _PROTOCOL[key], Button(add, "add", (key,)) if add else None
        group = Group((key,), setting.label, setting.help, key, style="section", add=button)
        group.children = children
        return group

    def _trial(self) -> Group:
        apart = ("arms", "control", "columns")
        own = [each for each in _PROTOCOL.values() if each.key not in apart and each.shape.spelling]
        plain = ("treatment", "results", "entry")
        nodes = self.nodes((), (s for s in own if s.key != "rules"), plain)
        nodes[0].width = "wide"
        nodes += self.strays((), _PROTOCOL)
        return Group((), "The trial", slot="trial", style="section", children=nodes)

    def _arms(self) -> list[Node]:
        nodes: list[Node] = []
        for index, arm in enumerate(self.arms):
            box = Box(("arms", index), f"Arm {index + 1}", slot=str(index), role="arm", shown=arm)
            box.spelling = Spelling("text")
            box.remove = Button("Remove", "remove", box.path) if len(self.arms) > 1 else None
            nodes.append(box)
        if len(self.arms) > 1 or self.get("control"):
            control = self.box((), _PROTOCOL["control"])
            nodes.append(control.offering(((arm, arm) for arm in self.arms), "No control"))
        return nodes

    def _each(self, section: str, build: Callable[[Path], list[Node]]) -> list[Node]:
        names, entries = _PROTOCOL[section].shape.keys or ANYTHING, list[Node]()
        for index, name in enumerate(self.keys(section)):
            path = (section, name)
            entry = Group(path, label_of(name), slot=str(index), style="entry")
            entry.remove = Button("Remove", "remove", path)
            entry.children = [self.name_box(path, names.spelling or Spelling()), *build(path)]
            entry.note = self.reading.notes.get(path, "")
            entries.append(entry)
        return entries

    def _of_a_kind(
        self, path: Path, key: str, choices: Iterable[Choice], plain: Iterable[str] = ()
    ) -> list[Node]:
        chooser = declared_by(path[0], None)[key]
        declared = declared_by(path[0], self.get(*path, key) or chooser.default)
        box = self.box(path, chooser)
        blank = None if chooser.required else f"Not stated: {label_of(chooser.default).lower()}"
        box.role, box.width = "kind", "" if path[0] == "endpoints" else "long"
        others = (each for each in declared.values() if each.key != key)
        nodes = self.nodes(path, others, plain)
        return [box.offering(choices, blank), *nodes, *self.strays(path, declared)]

    def _endpoint(self, path: Path) -> list[Node]:
        plain = ("prior", "ordered", "unit")
        return self._of_a_kind(path, "type", _kind_choices(kinds("endpoints")), plain)

    def _allocation(self) -> list[Node]:
        choices = _kind_choices(kinds("allocation"))
        return self._of_a_kind(("allocation",), "plugin", choices, ["ratio"])

    def _analysis(self, path: Path) -> list[Node]:
        endpoints = self.keys("endpoints")
        endpoint = self.get(*path, "endpoint") or next(iter(endpoints), "")
        kind = self.get("endpoints", str(endpoint), "type")
        serving = {n: each for n, each in kinds("analyses").items() if kind in each.endpoint_types}
        # A number with no default is often needed, as one of `above` and `below` is.
        declared = declared_by("analyses", self.get(*path, "plugin"))
        plain = [
            k for k, each in declared.items() if each.default is None and each.shape.is_numeric
        ]
        plain += ["endpoint"] * (len(endpoints) > 1)
        nodes = self._of_a_kind(path, "plugin", _kind_choices(serving), plain)
        menus = self.reading.choices(str(path[-1]))
        nodes = [node for node in nodes if node.given or menus.get(node.slot) != {}]
        for node in nodes:
            if isinstance(node, Box) and menus.get(node.slot) and node.slot in declared:
                setting = declared[node.slot]
                is_blank = not (setting.required or (setting.shape.choices and setting.default))
                node.offering(menus[node.slot].items(), "Not set" if is_blank else None)
                node.folded = False
                node.width = "wide" if max(len(words) for _, words in node.choices) > 30 else ""
            elif isinstance(node, Box) and node.slot == "endpoint":
                node.offering(((each, label_of(each)) for each in endpoints), "The primary")
        return nodes

    def _rule(self, index: int) -> Group:
        path, declared = ("rules", index), settings_of(Rule)
        when, at = self.get(*path, "when"), (*path, "when")
        paths = [(*at, n) for n in range(len(when))] if isinstance(when, list) else [at]
        lines = [self._condition(each, n, len(paths)) for n, each in enumerate(paths)]
        conditions = Group(at, declared["when"].label, slot="when", children=[*lines])
        conditions.add = Button("Add a condition", "add", at)
        others = self.nodes(path, (s for s in declared.values() if s.key != "when"), ["at"])
        others[1].width = "long"
        rule = Group(path, f"Rule {index + 1}", slot=str(index), style="entry")
        rule.children = [*others, conditions, *self.strays(path, declared)]
        rule.remove, rule.note = Button("Remove", "remove", path), self.reading.notes.get(path, "")
        return rule

    def _condition(self, path: Path, index: int, among: int) -> Group:
        declared = settings_of(Condition)
        metric = self.box(path, declared["metric"])
        metric.offering(_distinct(self.reading.metrics, metric.shown))
        metric.width = "wide"
        key = next((each for each in COMPARISONS if self.get(*path, each) is not None), "above")
        how = Box((*path, key), "Is", slot="how", spelling=Spelling("text"), role="key", shown=key)
        how.offering((each, declared[each].label) for each in COMPARISONS)
        threshold = self.box(path, replace(declared[key], label="Threshold", shape=ANYTHING))
        threshold.slot, threshold.width = "threshold", "long"
        line = Group(path, slot=str(index), style="line")
        line.children = [metric, how, threshold, *self.strays(path, ["metric", key])]
        line.remove = Button("Remove this condition", "remove", path) if among > 1 else None
        return line

    def _scenario(self, path: Path) -> list[Node]:
        declared, endpoints = settings_of(Scenario), self.keys("endpoints")
        nodes = self.nodes(path, declared.values(), ["null"])
        for index, name in enumerate(endpoints):
            kind = str(self.get("endpoints", name, "type"))
            shape = shape_of_truth(kind)
            truths = self.by_arm((*path, name), f"True {label_of(name).lower()}", shape)
            truths.slot, truths.folded = f"truth-{index}", index > 0
            truths.help = NATURES[kind].help if kind in NATURES else ""
            nodes.append(truths)
        return nodes + self.strays(path, [*declared, *endpoints])


def shape_of_truth(kind: str) -> Shape:
    nature = NATURES.get(kind)
    return shape_of(get_type_hints(nature.parsed)["return"]) if nature else ANYTHING


def _identify(node: Node, within: str) -> None:
    node.id = within + "-" + re.sub(r"\W", "_", node.slot)
    for child in node.children if isinstance(node, Group) else ():
        _identify(child, node.id)
