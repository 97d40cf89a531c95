"""Changes to a protocol's text that leave the rest of it, comments and order too, as it was."""

import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tomlkit
from tomlkit.container import Container, OutOfOrderTableProxy
from tomlkit.items import AoT, SingleKey, Table, Whitespace

Path = tuple[str | int, ...]
#: Sections whose entries each have a heading of their own, as in `[endpoints.response]`.
NAMED = ("endpoints", "analyses", "scenarios")


def value_at(data: Any, path: Path) -> Any:
    """None where there is nothing, since TOML has no null."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def written(value: Any) -> str:
    """A value as TOML, on one line."""
    if isinstance(value, dict):
        pairs = (f"{SingleKey(key).as_string()} = {written(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, str):
        # tomlkit would write an escape character in a way that only TOML 1.1 reads.
        plain = (c if c.isprintable() and c not in '"\\' else _escaped(c) for c in value)
        return f'"{"".join(plain)}"'
    return str(tomlkit.item(value).as_string())


def _escaped(character: str) -> str:
    return f"\\{character}" if character in '"\\' else f"\\U{ord(character):08X}"


def _with(data: Any, path: Path, value: Any) -> Any:
    """A copy of plain data with a value put in, or taken out if it is None."""
    if not path:
        return value
    step, inner = path[0], _with(value_at(data, path[:1]), path[1:], value)
    if isinstance(step, int):
        items = data if isinstance(data, list) else []
        return [*items[:step], *([] if inner is None else [inner]), *items[step + 1 :]]
    table = {**(data if isinstance(data, dict) else {}), step: inner}
    return {key: each for key, each in table.items() if each is not None} or None


def _parts(container: Container) -> Iterator[Table]:
    """The tables that have a heading, in the order of the file."""
    for _, item in container.body:
        for table in item.body if isinstance(item, AoT) else [item]:
            if isinstance(table, Table):
                if not table.is_super_table():
                    yield table
                yield from _parts(table.value)


def _comments_to_their_headings(document: Container) -> None:
    """tomlkit files a comment above a heading under the table before, and would move it so."""
    before = document
    for table in _parts(document):
        body = before.body
        end = next((at for at, (_, item) in enumerate(body) if _has_a_heading(item)), len(body))
        start = end
        while start and body[start - 1][0] is None:
            start -= 1
        blanks = [at for at in range(start, end) if isinstance(body[at][1], Whitespace)]
        if blanks and not (before is document and start == 0):
            above = "".join(item.as_string() for _, item in body[blanks[-1] : end])
            table.trivia.indent = above + table.trivia.indent
            body[blanks[-1] : end] = [(None, Whitespace(""))] * (end - blanks[-1])
        before = table.value


def _has_a_heading(item: object) -> bool:
    """A dotted key, such as `prior.beta = [1, 1]`, makes a table without one."""
    if isinstance(item, Table):
        return not item.is_super_table() or next(_parts(item.value), None) is not None
    return isinstance(item, AoT)


def _headed(values: dict[str, Any]) -> Table:
    table = tomlkit.table()
    for key, value in values.items():
        table[key] = tomlkit.value(written(value))
    table.trivia.indent = "\n"
    return table


def _new_item(path: Path, value: Any) -> Any:
    """Sections get headings, and all else is written on one line."""
    match path, value:
        case ("rules",), [*rules]:
            return AoT([_headed(each) for each in rules])
        case (section,), dict() if section in NAMED:
            entries = tomlkit.table(is_super_table=True)
            for name, each in value.items():
                entries[name] = _headed(each)
            return entries
        case ("looks" | "allocation",) | ("rules", int()), dict():
            return _headed(value)
        case (section, str()), dict() if section in NAMED:
            return _headed(value)
    return tomlkit.value(written(value))


def _replace(parent: Any, key: str | int, before: Any, after: Any) -> None:
    """The least part that differs, so that a list keeps its lines and its comments."""
    if isinstance(before, dict) and isinstance(after, dict) and list(before) == list(after):
        steps: Iterable[Any] = after
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        steps = range(len(after))
    else:
        parent[key] = item = tomlkit.value(written(after))
        if isinstance(parent, Table):
            item.trivia.indent = ""
        return
    for step in steps:
        if written(before[step]) != written(after[step]):
            _replace(parent[key], step, before[step], after[step])


def _renamed(container: Container, path: Path, new: str) -> None:
    """In place, since tomlkit's own way of replacing a key would move it to the end."""
    for at, (key, item) in enumerate(container.body):
        if key is None or key.key != path[0]:
            continue
        if len(path) == 1:
            was = key.as_string()
            spelt = was.replace(was.strip(), SingleKey(new).as_string())
            fresh = SingleKey(new, sep=key.sep, original=spelt)
            fresh._dotted = key.is_dotted()
            container.body[at] = (fresh, item)
            if isinstance(item, Table | AoT):
                item.invalidate_display_name()
        elif isinstance(item, AoT):
            _renamed(item.body[int(path[1])].value, path[2:], new)
        elif isinstance(item, Table):
            _renamed(item.value, path[1:], new)


class Document:
    def __init__(self, text: str) -> None:
        self.text, self.data = text, tomllib.loads(text)

    def get(self, *path: str | int) -> Any:
        return value_at(self.data, path)

    def _edit(self, path: Path, change: Callable[[Any, Any, int], None]) -> None:
        """`change` is given the file, the last table with a heading on the path, and its depth."""
        file = tomlkit.parse(self.text if self.text.endswith("\n") else self.text + "\n")
        _comments_to_their_headings(file)
        table: Any = file
        depth = 0
        while depth < len(path) - 1 and self.get(*path[: depth + 1]) is not None:
            if not isinstance(table[path[depth]], Table | AoT | OutOfOrderTableProxy):
                break
            table, depth = table[path[depth]], depth + 1
        change(file, table, depth)
        self.text = file.as_string()
        self.data = tomllib.loads(self.text)

    def put(self, path: Path, value: Any) -> None:
        """None takes a key out. An index just past a list's end adds to it."""

        def change(_: Any, table: Any, depth: int) -> None:
            place, key = path[: depth + 1], path[depth]
            before = self.get(*place)
            after = _with(before, path[depth + 1 :], value)
            if after is None:
                del table[key]
            elif isinstance(table, AoT):
                table.append(_new_item(place, after))
            elif before is not None and not isinstance(table[key], Table | OutOfOrderTableProxy):
                _replace(table, key, before, after)
            else:
                if before is not None:
                    del table[key]
                table[key] = item = _new_item(place, after)
                # Else it takes its indent from the comment above its table's heading.
                if not isinstance(item, AoT):
                    item.trivia.indent = "\n" * (
                        isinstance(item, Table) and not item.is_super_table()
                    )

        # Else tomlkit would leave `rules = []` at the top of the file.
        if value is None and path[-1] == 0 and len(self.get(*path[:-1]) or ()) == 1:
            path = path[:-1]
        if value is not None or self.get(*path) is not None:
            self._edit(path, change)

    def rename(self, path: Path, new: str) -> None:
        """Give a key another name, in the same place."""
        inline, parent = False, self.get(*path[:-1])

        def change(file: Any, table: Any, depth: int) -> None:
            nonlocal inline
            inline = depth < len(path) - 1
            if not inline:
                _renamed(file, path, new)

        if isinstance(parent, dict) and path[-1] in parent:
            self._edit(path, change)
        if inline:
            self.put(path[:-1], {new if k == path[-1] else k: each for k, each in parent.items()})
