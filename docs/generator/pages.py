"""A generated part lies between `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`."""

import re
from collections.abc import Callable
from pathlib import Path

from . import interfaces, limits, settings

PAGES = Path(__file__).parents[1]
PART = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
WRITERS: dict[str, Callable[..., str]] = {
    "keys": settings.keys,
    "endpoint": settings.endpoint,
    "analyses": settings.analyses,
    "plugin": settings.plugin,
    "commands": interfaces.commands,
    "command": interfaces.command,
    "calls": interfaces.calls,
    "functions": interfaces.functions,
    "limits": limits.limits,
}


def refreshed(page: str) -> str:
    def written(part: re.Match[str]) -> str:
        name, *arguments = part[2].split()
        return f"{part[1]}{WRITERS[name](*arguments)}\n{part[3]}"

    return PART.sub(written, page)
