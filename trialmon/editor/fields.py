"""A form as a tree of boxes, built from settings' shapes and what the file has for them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import quote

from .declarations import ANYTHING, Setting, Shape, label_of, settings_of
from .document import Path, value_at
from .values import Spelling

#: What a change to a box means. A `key` is the name of the entry at its path, and a `kind` is the
#: plugin or type that says which other settings there are.
Role = Literal["value", "key", "arm", "kind"]
Choice = tuple[str, str]
#: Help of more characters than this would take three lines under a narrow box.
LONG_HELP = 64
#: A longer default, such as a range with no real bounds, would be cut off.
LONG_DEFAULT = 30


@dataclass
class Button:
    label: str
    verb: Literal["add", "remove", "split", "join"]
    path: Path

    @property
    def value(self) -> str:
        return json.dumps([self.verb, *self.path])


@dataclass
class Node:
    path: Path
    label: str = ""
    help: str = ""
    #: Tells it from its siblings, and outlasts a renaming.
    slot: str = ""
    folded: bool = False
    #: How much of a row it takes, if more than one box's share.
    width: Literal["", "long", "wide"] = ""
    #: Whether the file says anything here.
    given: bool = False
    remove: Button | None = None
    id: str = ""
    problems: list[str] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        yield self


@dataclass
class Box(Node):
    spelling: Spelling = field(default_factory=Spelling)
    role: Role = "value"
    shown: str = ""
    placeholder: str = ""
    choices: Sequence[Choice] = ()
    examples: Sequence[str] = ()
    is_flag: bool = False

    @property
    def name(self) -> str:
        """Escaped, since a browser alters the quotes and line breaks in a field's name."""
        return "/".join(quote(str(step), safe="") for step in (self.role, *self.path))

    @property
    def is_a_name(self) -> bool:
        """Others refer to it, so a half-typed one is not sent."""
        return self.role != "value" or self.spelling.leaf == "name"

    def offering(self, choices: Iterable[Choice], blank: str | None = None) -> "Box":
        """What the file has stays on offer, even if it is wrong."""
        offered = dict(choices) if blank is None else {"": blank, **dict(choices)}
        if self.shown not in offered:
            offered = {self.shown: self.shown or "Choose", **offered}
        self.choices = list(offered.items())
        return self


@dataclass
class Group(Node):
    children: list[Node] = field(default_factory=list)
    style: Literal["section", "entry", "part", "line"] = "part"
    add: Button | None = None
    #: What it comes to, in a sentence.
    note: str = ""

    @property
    def plain(self) -> list[Node]:
        return [each for each in self.children if not each.folded]

    @property
    def more(self) -> list[Node]:
        return [each for each in self.children if each.folded]

    @property
    def more_matters(self) -> bool:
        return any(each.given or each.problems for node in self.more for each in node.walk())

    @property
    def is_group(self) -> bool:
        return True

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Builder:
    data: dict[str, Any]

    def get(self, *path: str | int) -> Any:
        return value_at(self.data, path)

    def keys(self, *path: str | int) -> list[str]:
        return list(table) if isinstance(table := self.get(*path), dict) else []

    @property
    def arms(self) -> list[str]:
        arms = self.get("arms")
        return [str(each) for each in (arms if isinstance(arms, list) else [arms] * bool(arms))]

    def box(self, parent: Path, setting: Setting) -> Box:
        path, shape = (*parent, setting.key), setting.shape
        spelling, value = shape.spelling or Spelling(listed=True, bare=True), self.get(*path)
        box = Box(path, setting.label, setting.help, setting.key, given=value is not None)
        box.spelling, box.shown = spelling, spelling.show(value)
        is_long = spelling.listed and (spelling.leaf != "value" or len(setting.help) > LONG_HELP)
        box.width = "long" if is_long else ""
        box.examples = [spelling.show(each) for each in setting.examples]
        if shape.is_flag and isinstance(value, bool | None):
            box.is_flag, box.shown = True, box.shown or spelling.show(bool(setting.default))
        elif shape.choices:
            box.shown = box.shown or spelling.show(setting.default)
            optional = not setting.required and setting.default is None
            choices = ((spelling.show(each), label_of(each)) for each in shape.choices)
            box.offering(choices, "Not set" if optional else None)
        elif len(default := spelling.show(setting.default)) <= LONG_DEFAULT:
            box.placeholder = default
        return box

    def name_box(self, path: Path, spelling: Spelling) -> Box:
        return Box(path, "Name", slot="name", spelling=spelling, role="key", shown=str(path[-1]))

    def nodes(
        self, parent: Path, settings: Iterable[Setting], plain: Iterable[str] = ()
    ) -> list[Node]:
        """What is optional is folded away, unless it is named as plain."""
        found = []
        for setting in settings:
            node = self.node(parent, setting)
            node.folded = not setting.required and setting.key not in plain
            found.append(node)
        return found

    def strays(self, parent: Path, known: Iterable[str]) -> list[Node]:
        """Keys that nothing declares get a box too, so that they can be cleared."""
        unknown = [key for key in self.keys(*parent) if key not in set(known)]
        return [self.box(parent, Setting(key, key, ANYTHING)) for key in unknown]

    def node(self, parent: Path, setting: Setting) -> Node:
        path, shape = (*parent, setting.key), setting.shape
        value = self.get(*path)
        group = Group(path, setting.label, setting.help, setting.key)
        if shape.entries and shape.keys and setting.once_for_all:
            return self._once_or_by_arm(parent, setting, shape.entries, group)
        if not isinstance(value, dict | None):
            return self.box(parent, setting)
        if shape.entries and shape.keys:
            return self._table(group, shape.keys, shape.entries)
        if not shape.models or (value is None and shape.spelling and shape.spelling.leaf != "text"):
            return self.box(parent, setting)
        declared = {k: each for model in shape.models for k, each in settings_of(model).items()}
        defaults = setting.default if value is None and isinstance(setting.default, dict) else {}
        settings = [replace(s, default=defaults.get(k, s.default)) for k, s in declared.items()]
        # Where one of several settings will do, the first stays in view.
        unset = [key for key, each in declared.items() if each.default is None]
        first = [] if any(each.required for each in settings) else unset[:1]
        group.children = [*self.nodes(path, settings, first), *self.strays(path, declared)]
        return group

    def _once_or_by_arm(self, parent: Path, setting: Setting, each: Shape, group: Group) -> Node:
        once = replace(setting, shape=each, once_for_all=False)
        if not each.models:
            return self.box(parent, once)
        # An arm may be called beta, as a prior's key is.
        if any(isinstance(self.get(*group.path, arm), dict | str) for arm in self.arms):
            group.add = Button("Use one for all arms", "join", group.path)
            return self._table(group, Shape(), each)
        node = self.node(parent, once)
        if isinstance(node, Group) and len(self.arms) > 1 and self.keys(*group.path):
            node.add = Button("Give each arm its own", "split", group.path)
        return node

    def _table(self, group: Group, keys: Shape, entries: Shape) -> Group:
        """Its keys are from a fixed list, or names that the user gives, or else the arms."""
        path = group.path
        if keys.spelling and keys.spelling.leaf == "name":
            group.add = Button("Add", "add", path)
            for index, key in enumerate(self.keys(*path)):
                line = Group((*path, key), slot=str(index), style="line", given=True)
                value = self.node(path, Setting(key, "Values", entries))
                value.slot, line.remove = "values", Button("Remove", "remove", line.path)
                line.children = [self.name_box(line.path, keys.spelling), value]
                group.children.append(line)
            return group
        names = dict.fromkeys([*(keys.choices or self.arms), *self.keys(*path)])
        for index, key in enumerate(names):
            node = self.node(path, Setting(key, label_of(key) if keys.choices else key, entries))
            node.slot = str(index)
            group.children.append(node)
        return group

    def by_arm(self, path: Path, label: str, shape: Shape) -> Group:
        return self._table(Group(path, label), Shape(), shape)
