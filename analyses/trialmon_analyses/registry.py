"""Plugins, found through entry points and loaded only when a protocol names them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from .deadline import in_time
from .problems import Problem, Refusal, suggestion
from .settings import Settings, problems_of

P = TypeVar("P", bound=Settings)


@cache
def installed() -> EntryPoints:
    """Every entry point on the path; one scan serves all groups."""
    found = entry_points()
    return EntryPoints(each for group in found.groups for each in found.select(group=group))


@cache
def _loaded(entry: EntryPoint) -> Any:
    return in_time(entry.load)


@cache
def _release(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else "unknown"


@dataclass(frozen=True)
class Registry(Generic[P]):
    group: str
    base: type[P]

    def names(self) -> list[str]:
        return sorted(installed().select(group=self.group).names)

    def _entry(self, name: str) -> EntryPoint:
        found = [each for each in installed() if each.name == name and each.group == self.group]
        if len(found) == 1:
            return found[0]
        if found:
            owners = " and ".join(map(_release, found))
            raise Refusal(Problem("plugin", f'"{name}" is provided by both {owners}.'))
        cause = f'No plugin "{name}" is installed. {suggestion(name, self.names())}'
        raise Refusal(Problem("plugin", cause))

    def release(self, name: str) -> str:
        """The distribution that provides a plugin, and its version."""
        return _release(self._entry(name))

    def load(self, name: str) -> type[P]:
        entry = self._entry(name)
        try:
            plugin = _loaded(entry)
            if not issubclass(plugin, self.base):
                raise TypeError(f"it is not a subclass of {self.base.__name__}")
        except Exception as error:
            cause = f'The plugin "{name}" failed to load: {error}.'
            raise Refusal(Problem("plugin", cause)) from error
        loaded: type[P] = plugin
        return loaded

    def configure(self, name: str, settings: Mapping[str, Any]) -> P:
        try:
            return self.load(name).model_validate(settings)
        except ValidationError as error:
            raise Refusal(*problems_of(error)) from None
