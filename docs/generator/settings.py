"""A protocol's keys and the plugins' settings, from the declarations behind the editor."""

import json
from collections.abc import Collection

from pydantic import BaseModel

from trialmon.editor.declarations import Setting, settings_of
from trialmon_analyses.allocation import ALLOCATORS
from trialmon_analyses.monitoring.contract import ANALYSES
from trialmon_analyses.monitoring.endpoints import ENDPOINT_TYPES, Endpoint
from trialmon_analyses.monitoring.protocol import looks, model, rules, scenarios
from trialmon_analyses.registry import installed

from .markdown import codes, table

SECTIONS: dict[str, type[BaseModel]] = {
    "trial": model.Protocol,
    "endpoint": Endpoint,
    "looks": looks.Looks,
    "allocation": model.Allocation,
    "analysis": model.AnalysisChoice,
    "rule": rules.Rule,
    "condition": rules.Condition,
    "scenario": scenarios.Scenario,
}


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_as_toml(each)}' for key, each in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value)


def _row(setting: Setting) -> list[str]:
    default = "" if setting.default in (None, {}) else f"`{_as_toml(setting.default)}`"
    choices = setting.shape.choices
    meaning = setting.help + (f" One of {codes(map(_as_toml, choices))}." if choices else "")
    return [f"`{setting.key}`", setting.label, "required" if setting.required else default, meaning]


def _table(declared: type[BaseModel], without: Collection[str] = ()) -> str:
    rows = [_row(each) for key, each in settings_of(declared).items() if key not in without]
    headings = ["Key", "In the editor", "Default", "Meaning"]
    return table(headings, rows) if rows else "It has no settings."


def keys(section: str, *without: str) -> str:
    return _table(SECTIONS[section], without)


def endpoint(kind: str) -> str:
    """The keys that a type adds to those of every endpoint."""
    return _table(ENDPOINT_TYPES[kind], settings_of(Endpoint))


def bundled(group: str) -> list[str]:
    found = installed().select(group=group)
    return sorted(each.name for each in found if each.dist and each.dist.name == "trialmon")


def analyses() -> str:
    rows = []
    for name in bundled(ANALYSES.group):
        each = ANALYSES.load(name)
        types = "All" if {*each.endpoint_types} == {*ENDPOINT_TYPES} else codes(each.endpoint_types)
        rows.append([f"[`{name}`](#{name})", each.title, types])
    return table(["Plugin", "In the editor", "Endpoints"], rows)


def plugin(name: str) -> str:
    return _table((ANALYSES if name in ANALYSES.names() else ALLOCATORS).load(name))
