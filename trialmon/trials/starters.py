"""Protocols to start a new trial from."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Starter:
    title: str
    #: The file's opening comment.
    purpose: str
    text: str


@cache
def starters() -> dict[str, Starter]:
    found = {}
    for path in sorted(Path(__file__).with_name("starter_protocols").glob("*.toml")):
        text = path.read_text("utf-8")
        purpose = text.partition("\n")[0].removeprefix("# ")
        found[path.stem] = Starter(tomllib.loads(text)["title"], purpose, text)
    return found
