"""As much as can be understood of a protocol that is being written, whatever is wrong with it."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pydantic import ValidationError

from trialmon_analyses.deadline import in_time
from trialmon_analyses.monitoring import Metric, Protocol
from trialmon_analyses.monitoring.analyses import BoundAnalysis, bind, for_arm
from trialmon_analyses.monitoring.contract import ANALYSES, Menus
from trialmon_analyses.monitoring.protocol import Rule
from trialmon_analyses.monitoring.reading import read_protocol
from trialmon_analyses.monitoring.sentences import describe_rule
from trialmon_analyses.phrasing import capitalised, spoken
from trialmon_analyses.problems import Problem, Refusal

from .document import Path

_NEEDED_BY_ANALYSES = ("arms", "control", "entry", "endpoints", "analyses")
#: Stands in for looks that are at fault, so that metrics can still be chosen.
_ANY_LOOKS = {"at": [100]}


def _analysis(protocol: Protocol, name: str) -> tuple[str, dict[str, Metric]]:
    bound = bind(protocol, name)
    if any(bound.problems()):
        return "", {}
    return capitalised(bound.plugin.describe(next(iter(bound.questions.values())))), bound.declared


def _choices(protocol: Protocol, name: str) -> Menus:
    """Asked of the plugin's class, since its settings may be unfinished."""
    plugin = ANALYSES.load(protocol.analyses[name].plugin)
    questions = BoundAnalysis(protocol, name, plugin.model_construct()).questions
    return plugin.choices(next(iter(questions.values())))


@dataclass(frozen=True)
class Reading:
    text: str

    @cached_property
    def data(self) -> dict[str, Any] | None:
        """None if the text is not TOML."""
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.text)
        return None

    @cached_property
    def _checked(self) -> tuple[Protocol | None, list[Problem]]:
        try:
            return read_protocol(self.text), []
        except Refusal as refusal:
            return None, refusal.problems

    @property
    def protocol(self) -> Protocol | None:
        return self._checked[0]

    @property
    def problems(self) -> list[Problem]:
        return self._checked[1]

    @cached_property
    def core(self) -> Protocol | None:
        """The protocol, or else its arms, endpoints and analyses alone."""
        if self.protocol or not self.data:
            return self.protocol
        kept = {key: self.data[key] for key in _NEEDED_BY_ANALYSES if key in self.data}
        if isinstance(analyses := kept.get("analyses"), dict):
            named = {k: v for k, v in analyses.items() if isinstance(v, dict) and "plugin" in v}
            kept["analyses"] = named
        for looks in (self.data.get("looks"), _ANY_LOOKS):
            with suppress(ValidationError):
                return Protocol.model_validate({**kept, "title": "Draft", "looks": looks})
        return None

    @cached_property
    def _analyses(self) -> dict[str, tuple[str, dict[str, Metric]]]:
        found = {}
        if not self.core:
            return {}
        for name in self.core.analyses:
            # Whatever a plugin raises is among the protocol's problems already.
            with suppress(Exception):
                found[name] = in_time(partial(_analysis, self.core, name))
        return found

    def choices(self, analysis: str) -> Menus:
        """Empty while the endpoints or the arms are unsound."""
        if self.core:
            with suppress(Exception):
                return in_time(partial(_choices, self.core, analysis))
        return {}

    @cached_property
    def metrics(self) -> dict[str, str]:
        """What each metric that a rule can name means."""
        found, arms = {}, self.core.compared_arms if self.core else ()
        for analysis, (_, declared) in self._analyses.items():
            for name, metric in declared.items():
                own = name.rpartition(".")[2]
                each = f"{analysis}.{own}"
                label = f"{capitalised(metric.meaning)} ({spoken(analysis)}: {spoken(own)})"
                if arms and name == for_arm(each, arms[0]):
                    found[each] = f"Each arm in turn: {label[0].lower()}{label[1:]}"
                found[name] = label
        return dict(sorted(found.items(), key=lambda pair: pair[0].count(".") > 1))

    @cached_property
    def notes(self) -> dict[Path, str]:
        """A sentence for each analysis and rule that has no problem."""
        found: dict[Path, str] = {("analyses", n): s for n, (s, _) in self._analyses.items()}
        declared = {n: m for _, each in self._analyses.values() for n, m in each.items()}
        rules = (self.data or {}).get("rules")
        for index, rule in enumerate(rules if isinstance(rules, list) else ()):
            places = (f"rules[{index + 1}]", "looks")
            if self.core and not any(each.place.startswith(places) for each in self.problems):
                with suppress(ValueError):
                    sentence = describe_rule(self.core, Rule.model_validate(rule), declared)
                    found["rules", index] = sentence
        return found
