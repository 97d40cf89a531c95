"""Decimals as people type and save them. Whatever could be read in two ways is refused."""

import re
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","]

_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?", re.ASCII)
#: Thousands, where the key is the decimal mark.
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?", re.ASCII),
}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_IN_A_FILE = (
    'Save it without marks between thousands, or give the column its decimal = "." or ","'
    " under [columns]."
)


def _tidied(text: str) -> str:
    text = " ".join(text.replace("−", "-").replace("–", "-").split())
    return re.sub("[ '’]", "", text) if _SPACED.fullmatch(text) else text


def _mark_of(text: str) -> DecimalMark | None:
    """The decimal mark that a number shows by itself, if it shows one."""
    if _EITHER.fullmatch(text):
        return None
    if _GROUPED["."].fullmatch(text) or ("." in text and _PLAIN.fullmatch(text)):
        return "."
    has_comma = "," in text and _PLAIN.fullmatch(text.replace(",", "."))
    return "," if has_comma or _GROUPED[","].fullmatch(text) else None


def marks_in(texts: Iterable[str]) -> frozenset[DecimalMark]:
    """The decimal marks that a column of numbers is seen to use."""
    return frozenset(filter(None, (_mark_of(_tidied(text)) for text in texts)))


def decimal(
    text: str, marks: frozenset[DecimalMark], *, stated: bool = False, remedy: str = _IN_A_FILE
) -> float:
    """A number among others that use those marks. Only 1,234 and 1.234 depend on them.

    Such a mark is read as grouping thousands only if the decimal mark was `stated`.
    """
    plain = _tidied(text)
    mark = _mark_of(plain)
    if _EITHER.fullmatch(plain):
        own: DecimalMark = "," if "," in plain else "."
        if not stated and (marks or {"."}) != {own}:
            both = plain.replace(own, ""), plain.replace(own, ".")
            raise ValueError(f'"{text}" could be {both[0]} or {both[1]}. {remedy}')
        mark = next(iter(marks), own)
    if mark:
        plain = plain.replace("." if mark == "," else ",", "").replace(",", ".")
    if not _PLAIN.fullmatch(plain):
        raise ValueError(f'"{text:.60}" is not a number.')
    return float(plain)
