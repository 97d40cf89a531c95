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
    """In the order of the numbers that begin their files' names."""
    found = {}
    for path in sorted(Path(__file__).with_name("starter_protocols").glob("*.toml")):
        text = path.read_text("utf-8")
        purpose, name = text.partition("\n")[0].removeprefix("# "), path.stem.partition("-")[2]
        found[name] = Starter(tomllib.loads(text)["title"], purpose, text)
    return found
