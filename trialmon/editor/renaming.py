"""Carrying a new name, or the loss of an arm or an endpoint, through the whole file."""

from collections.abc import Callable, Iterator
from typing import Any

from .document import Document, Path
from .fields import Builder

_BY_ENDPOINT = ("delay_days", "drift")


def _entries(document: Document, section: str) -> list[Path]:
    return [(section, name) for name in Builder(document.data).keys(section)]


def tables_by_arm(document: Document) -> list[Path]:
    """Settings whose keys are arms, which is all that marks them in an outside plugin."""
    file = Builder(document.data)
    entries = [e for s in ("endpoints", "analyses", "scenarios") for e in _entries(document, s)]
    paths = [(*entry, key) for entry in entries for key in file.keys(*entry)]
    paths += [("allocation", key) for key in file.keys("allocation")]
    paths += [("columns", "arm", "codes")]

    def is_by_arm(path: Path) -> bool:
        keys = file.keys(*path)
        # An arm may be called beta, but `{ beta = [1, 1] }` is still a prior.
        lists = any(isinstance(file.get(*path, key), list) for key in keys)
        if path[-1] in _BY_ENDPOINT or (lists and path[0] in {"endpoints", "analyses"}):
            return False
        return bool(keys) and set(keys) <= set(file.arms)

    return list(filter(is_by_arm, paths))


def keys_of_endpoint(document: Document, name: str) -> Iterator[Path]:
    yield ("columns", name)
    for scenario in _entries(document, "scenarios"):
        yield (*scenario, name)
        yield from ((*scenario, key, name) for key in _BY_ENDPOINT)


def _change_metrics(document: Document, change: Callable[[str, str, str], tuple[str, ...]]) -> None:
    """`change` is given a metric's analysis, its arm if it has one, and its own name."""
    rules = document.get("rules")
    for index in range(len(rules) if isinstance(rules, list) else 0):
        at: Path = ("rules", index, "when")
        when = document.get(*at)
        for path in [(*at, n) for n in range(len(when))] if isinstance(when, list) else [at]:
            if isinstance(metric := document.get(*path, "metric"), str):
                analysis, _, rest = metric.partition(".")
                arm, _, own = rest.rpartition(".")
                if (new := ".".join(filter(None, change(analysis, arm, own)))) != metric:
                    document.put((*path, "metric"), new)


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [_replaced(each, old, new) for each in value]
    return new if value == old else value


def rename_arm(document: Document, old: str, new: str) -> None:
    for table in tables_by_arm(document):
        document.rename((*table, old), new)
    file = Builder(document.data)
    settings = [(*e, key) for e in _entries(document, "analyses") for key in file.keys(*e)]
    # A plugin may group arms under names of the user's own.
    groups = [(*setting, key) for setting in settings for key in file.keys(*setting)]
    for path in [("arms",), ("control",), *groups]:
        if (value := _replaced(document.get(*path), old, new)) != document.get(*path):
            document.put(path, value)
    _change_metrics(document, lambda name, arm, own: (name, new if arm == old else arm, own))


def rename_key(document: Document, path: Path, new: str) -> None:
    old = str(path[-1])
    document.rename(path, new)
    match path:
        case ("endpoints", _):
            for each in keys_of_endpoint(document, old):
                document.rename(each, new)
            for analysis in _entries(document, "analyses"):
                if document.get(*analysis, "endpoint") == old:
                    document.put((*analysis, "endpoint"), new)
        case ("analyses", _):
            _change_metrics(document, lambda name, *rest: (new if name == old else name, *rest))
        case ("analyses", str(analysis), _, _):
            rename_metrics(document, analysis, [old], [new])


def rename_metrics(document: Document, analysis: str, before: Any, after: Any) -> None:
    """An analysis's list of names has changed. Its metrics are those names, or start with one."""
    if not isinstance(before, list) or not isinstance(after, list) or len(before) != len(after):
        return
    # By position, as a rule is about the region and not about its name.
    names = dict(zip(map(str, before), map(str, after), strict=True))

    def change(name: str, arm: str, own: str) -> tuple[str, ...]:
        fitting = [each for each in names if f"{own}_".startswith(f"{each}_")]
        if name != analysis or not fitting:
            return name, arm, own
        old = max(fitting, key=len)
        return name, arm, names[old] + own.removeprefix(old)

    _change_metrics(document, change)
