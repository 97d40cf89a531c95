"""From a form as it was sent to the protocol's new text. Only what was changed is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from pydantic import TypeAdapter, ValidationError

from trialmon_analyses.monitoring.protocol import Scenario
from trialmon_analyses.monitoring.protocol.columns import Columns
from trialmon_analyses.problems import Refusal
from trialmon_analyses.settings import Label, Name

from .document import Document, Path
from .fields import Box, Builder, Button, Group
from .outline import declared_by
from .renaming import keys_of_endpoint, rename_arm, rename_key, rename_metrics, tables_by_arm

_NAMES = {"name": TypeAdapter[str](Name), "text": TypeAdapter[str](Label)}
_NEW_ENTRIES: dict[Path, tuple[str, dict[str, Any]]] = {
    ("endpoints",): ("endpoint", {"type": "binary", "better": "higher"}),
    ("analyses",): ("analysis", {}),
    ("scenarios",): ("scenario", {}),
}


@dataclass
class Edited:
    text: str
    #: By the id of a box: what was typed there and could not be written, and why.
    refused: dict[str, tuple[str, str]] = field(default_factory=dict)


def apply(text: str, sections: list[Group], sent: Mapping[str, Any]) -> Edited:
    """`sections` are the form of `text`. Names change last, as every path is by the old ones."""
    document, refused = Document(text), {}
    nodes = [node for section in sections for node in section.walk()]
    boxes = (each for each in nodes if isinstance(each, Box))
    changed = [box for box in boxes if sent.get(box.name, box.shown) != box.shown]

    def change(boxes: list[Box]) -> None:
        for box in boxes:
            try:
                _change(document, box, sent[box.name])
            except Refusal as refusal:
                refused[box.id] = (sent[box.name], str(refusal))

    names = [box for box in changed if box.role in {"key", "arm"} and not box.choices]
    change([box for box in changed if box.role == "value"][::-1])
    change([box for box in changed if box.role != "value" and box.choices])
    buttons = [b for n in nodes for b in (n.remove, n.add if isinstance(n, Group) else None) if b]
    if pressed := next((each for each in buttons if each.value == sent.get("press")), None):
        _press(document, pressed)
    change(sorted(names, key=lambda box: (box.role == "arm", -len(box.path))))
    return Edited(document.text, refused)


def _change(document: Document, box: Box, typed: str) -> None:
    path, value = box.path, box.spelling.read(typed)
    if box.role == "value":
        before = document.get(*path)
        if path[0] == "analyses" and box.spelling.leaf == "name":
            if isinstance(value, list) and len(set(map(str, value))) < len(value):
                raise Refusal("Give each a name of its own.")
            for each in value if isinstance(value, list) else ():
                _checked_name("name", each, [])
            rename_metrics(document, str(path[1]), before, value)
        # A condition keeps its comparison while it has no threshold.
        keeps = path[0] == "rules" and box.slot == "threshold"
        document.put(path, [] if value is None and keeps else value)
    elif box.role == "kind":
        _change_kind(document, path, value)
    elif box.role == "arm":
        if box.shown in (arms := Builder(document.data).arms) and value != box.shown:
            others = [arm for arm in arms if arm != box.shown]
            rename_arm(document, box.shown, _checked_name("text", value, others))
    elif value != box.shown:
        others = [key for key in Builder(document.data).keys(*path[:-1]) if key != box.shown]
        if path[0] == "endpoints" and value in {*Scenario.model_fields, *Columns.model_fields}:
            raise Refusal(f'"{value}" is reserved. Give the endpoint another name.')
        new = _checked_name(box.spelling.leaf, value, others)
        if box.choices and document.get(*path) is None:
            document.put(path, [])
        rename_key(document, path, new)


def _checked_name(leaf: str, name: Any, others: list[str]) -> str:
    if not name:
        raise Refusal("Give it a name.")
    if str(name).casefold() in map(str.casefold, others):
        raise Refusal(f'"{name}" is taken. Give it another name.')
    try:
        return _NAMES[leaf].validate_python(name)
    except ValidationError:
        if leaf == "name":
            raise Refusal("Use up to 60 letters, digits, spaces and hyphens.") from None
        raise Refusal("Use up to 100 characters.") from None


def _change_kind(document: Document, path: Path, kind: str | None) -> None:
    """Settings that the new plugin or type does not share with the old one go."""
    entry, section = path[:-1], path[0]
    default = declared_by(section, None)[str(path[-1])].default
    before = declared_by(section, document.get(*path) or default)
    after = declared_by(section, kind or default)
    document.put(path, kind)
    for key in Builder(document.data).keys(*entry):
        shared = key in before and key in after and before[key].shape == after[key].shape
        if key != path[-1] and not shared:
            document.put((*entry, key), None)
    if section == "endpoints":
        for scenario in Builder(document.data).keys("scenarios"):
            document.put(("scenarios", scenario, entry[-1]), None)
    if section == "allocation" and not document.get(section):
        document.put(entry, None)


def _unused(stem: str, taken: list[str], joint: str = "_") -> str:
    names = (f"{stem}{joint}{number}" for number in count(len(taken) + 1))
    return next(name for name in names if name not in taken)


def _press(document: Document, button: Button) -> None:
    path, arms = button.path, Builder(document.data).arms
    value = document.get(*path)
    match button.verb, path:
        case "split", _:
            document.put(path, dict.fromkeys(arms, value))
        case "join", _:
            document.put(path, next(iter((value or {}).values()), None))
        case "add", ("arms",):
            _add_arm(document, _unused("arm", arms, " "))
        case "remove", ("arms", int(index)):
            _remove_arm(document, index)
        case "add", ("rules",):
            rules = len(value) if isinstance(value, list) else 0
            document.put((*path, rules), {"signal": "success"})
        case "add", ("rules", _, "when"):
            conditions = value if isinstance(value, list) else [value or {}]
            document.put(path, [*conditions, {}])
        case "add", _:
            _add_entry(document, path)
        case "remove", ("endpoints", str(name)):
            for each in [path, *keys_of_endpoint(document, name)]:
                document.put(each, None)
        case _:
            document.put(path, None)


def _add_entry(document: Document, path: Path) -> None:
    stem, entry = _NEW_ENTRIES.get(path, ("name", []))
    names = Builder(document.data).keys(*path)
    if (
        path == ("scenarios",)
        and names
        and isinstance(last := document.get(*path, names[-1]), dict)
    ):
        entry = {key: each for key, each in last.items() if key != "null"}
    document.put((*path, _unused(stem, names)), entry)


def _add_arm(document: Document, name: str) -> None:
    """It starts with the first arm's values, but not with its codes in a data file."""
    arms = Builder(document.data).arms
    for table in tables_by_arm(document):
        if table[0] != "columns" and len(values := document.get(*table)) == len(arms):
            document.put((*table, name), next(iter(values.values())))
    if isinstance(ratio := document.get("allocation", "ratio"), list):
        document.put(("allocation", "ratio"), [*ratio, 1])
    document.put(("arms",), [*arms, name])


def _remove_arm(document: Document, index: int) -> None:
    arms = Builder(document.data).arms
    for table in tables_by_arm(document):
        document.put((*table, arms[index]), None)
    document.put(("allocation", "ratio", index), None)
    if document.get("control") == arms[index] or len(arms) == 2:
        document.put(("control",), None)
    document.put(("arms", index), None)
