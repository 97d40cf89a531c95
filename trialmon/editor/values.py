"""Between a value in the file and what a person types: `0.5, 0.5` for `[0.5, 0.5]`."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from trialmon_analyses.problems import Refusal

from .document import written

TIGHT_COMMA = (
    "Put a space after each comma. Write decimals with a point, and thousands with no separator."
)


def _toml(text: str) -> Any:
    """None if the text is not one TOML value."""
    with suppress(ValueError, RecursionError):
        if len(found := tomllib.loads(f"value = {text}")) == 1:
            return found["value"]
    return None


def as_name(text: str) -> str:
    """Names hold no spaces, and pages show an underscore as one."""
    return "_".join(text.split())


@dataclass(frozen=True)
class Spelling:
    #: A `value` is a number, a date or true or false where it reads as one, and else text.
    leaf: Literal["text", "name", "value"] = "value"
    #: A list has commas between its items, and a list of lists semicolons between its lists.
    listed: bool = False
    #: Whether one item stands alone, in place of a list of one.
    bare: bool = False

    def _item(self, text: str) -> Any:
        if self.leaf != "value":
            return as_name(text) if self.leaf == "name" else text
        found = _toml(re.sub(r"^([+-]?)\.", r"\g<1>0.", text.replace("−", "-")))
        # What is no number is kept as text, so that the protocol's own check says what is wrong.
        return text if found is None or "#" in text else found

    def _items(self, text: str) -> list[Any]:
        items = [each.strip() for each in text.split(",") if each.strip()]
        # 0,5 and 1,000 would each pass for two numbers.
        if self.leaf == "value" and re.search(r"\d,\d", text) and not all("." in i for i in items):
            raise Refusal(TIGHT_COMMA)
        return [self._item(each) for each in items]

    def read(self, typed: str) -> Any:
        """None for a blank. What has no plainer spelling may be typed as in the file."""
        if not (text := typed.strip()):
            return None
        if self.listed or self.leaf == "value":
            as_in_file = text if text[0] in '[{"' else f"{{ {text} }}" if "=" in text else ""
            if (found := _toml(as_in_file)) is not None:
                return found
        if not self.listed:
            return self._item(text)
        if ";" in text:
            return [self._items(part) for part in text.split(";") if part.strip()]
        items = self._items(text)
        return items[0] if self.bare and len(items) == 1 else items

    def show(self, value: Any) -> str:
        if value is None:
            return ""
        plain = _plainly(value)
        with suppress(Refusal):
            if self.read(plain) in (value, [value]) or [self.read(plain)] == value:
                return plain
        is_a_line = isinstance(value, str) and value.isprintable() and value == value.strip()
        return value if is_a_line and not self.listed and self.leaf != "value" else written(value)


def _plainly(value: Any) -> str:
    if isinstance(value, dict):
        return written(value).removeprefix("{ ").removesuffix(" }")
    if not isinstance(value, list):
        return value if isinstance(value, str) and value.isprintable() else written(value)
    if any(isinstance(each, list) for each in value):
        return "; ".join(map(_plainly, value)) + ";" * (len(value) == 1)
    return ", ".join(map(_plainly, value))
