"""How bad input is refused: every problem at once, each with its place and its cause."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Problem:
    place: str
    cause: str

    def __str__(self) -> str:
        """One line, whatever the user's text in it holds."""
        text = f"{self.place}: {self.cause}" if self.place else self.cause
        return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)

    def within(self, place: str) -> "Problem":
        return Problem(f"{place}.{self.place}" if self.place else place, self.cause)


class Refusal(Exception):
    """The input cannot be used, and nothing was done with it."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem("", each) if isinstance(each, str) else each for each in problems]
        super().__init__("\n".join(map(str, self.problems)))


def refuse_if_any(problems: Iterable[Problem]) -> None:
    if distinct := dict.fromkeys(problems):
        raise Refusal(*distinct)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a wrong word to the right one."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f'Did you mean "{by_lower_case[close[0]]}"?'
    if not by_lower_case:
        return "There is none to choose from."
    return f"The choices are: {', '.join(list(by_lower_case.values())[:30])}."
