"""Putting each problem beside the box that it is about, in the form's own words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from trialmon_analyses.problems import Problem

from .declarations import label_of
from .document import Path
from .fields import Box, Group, Node

#: A node, after the groups that it lies in.
Trail = tuple[Node, ...]


@dataclass(frozen=True)
class Placed:
    text: str
    #: The id of its box, if the forms are shown.
    box: str = ""
    #: Its place in the file.
    place: str = ""


def _trails(node: Node, above: Trail = ()) -> Iterator[Trail]:
    yield (*above, node)
    for child in node.children if isinstance(node, Group) else ():
        yield from _trails(child, (*above, node))


def _place_of(path: Path) -> str:
    return "".join(f"{step + 1 if isinstance(step, int) else step}." for step in path)


def _homes(trails: list[Trail]) -> dict[str, Trail]:
    homes = {}
    for trail in trails:
        node = trail[-1]
        # An entry's name has the entry's path, but the entry is the home of its problems.
        if not (isinstance(node, Box) and node.role == "key"):
            homes[place := _place_of(node.path)] = trail
            # A rule's only condition is numbered in some problems and not in others.
            if len(trail) > 3 and isinstance(trail[2], Group) and len(trail[2].children) == 1:
                homes[re.sub(r"\.when\.(1\.)?", ".when.1.", place)] = trail
                homes[place.replace(".when.1.", ".when.")] = trail
    return homes


def _reworded(cause: str, trail: Trail) -> str:
    """A form has labels where the file has keys, and needs no quotes."""
    near = (child for node in trail if isinstance(node, Group) for child in node.children)
    labels = {node.slot: f"“{node.label}”" for node in near}

    def setting(found: re.Match[str]) -> str:
        if found[1] not in labels:
            return found[0]
        label = labels[found[1]]
        return f"choose “{label_of(found[2])}” for {label}" if found[2] else f"tick {label}"

    cause = re.sub(r'\b(?:add|write) `?(\w+) = (?:true|"(\w+)")`?', setting, cause)
    cause = cause.replace("Remove this key", "Leave it blank")
    cause = re.sub(r"`(\w+)`", lambda key: labels.get(key[1], key[1]), cause)
    return re.sub(r",? (without|in) quotes", "", cause)


def _noted(trail: Trail, cause: str, place: str = "") -> Placed:
    trail[-1].problems.append(cause)
    inner = trail[1:] if len(trail) > 1 and getattr(trail[1], "style", "") == "entry" else trail
    labels = dict.fromkeys(node.label for node in inner if node.label)
    return Placed(f"{', '.join(labels)}: {cause}", trail[-1].id, place)


def place_problems(
    sections: list[Group], problems: Iterable[Problem], refused: dict[str, tuple[str, str]]
) -> list[Placed]:
    """`refused` has, by a box's id, what was typed there and why it was not written."""
    trails = [trail for section in sections for trail in _trails(section)]
    homes, placed = _homes(trails), []
    for trail in trails:
        if isinstance(box := trail[-1], Box) and box.id in refused:
            box.shown, cause = refused[box.id]
            placed.append(_noted(trail, cause))
    for problem in problems:
        place = re.sub(r"\[(\d+)\]", r".\1", problem.place) + "."
        nearest = max((each for each in homes if place.startswith(each)), key=len)
        cause = _reworded(problem.cause, homes[nearest]) if nearest else str(problem)
        placed.append(_noted(homes[nearest], cause, problem.place))
    return placed
