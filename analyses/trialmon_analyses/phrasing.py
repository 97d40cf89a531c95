"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable, Sequence
from datetime import date

from .inference import TIE

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DIGITS = 14


def side_of(value: float, threshold: float) -> int:
    """1 above the threshold, -1 below it, 0 for a tie."""
    return int(value > threshold + TIE) - int(value < threshold - TIE)


def _digits_needed(value: float, thresholds: Sequence[float], least: int) -> int:
    """The fewest decimals that keep a value on its own side of every threshold."""
    for digits in range(least, _MOST_DIGITS):
        if all(side_of(round(value, digits), each) == side_of(value, each) for each in thresholds):
            return digits
    return _MOST_DIGITS


def power_of_ten(log10: float) -> str:
    """A positive number given by its logarithm, which may be too large for a float."""
    if -4 <= log10 < 6:
        return number(10**log10)
    mantissa, _, carry = f"{10 ** (log10 % 1):.1e}".partition("e")
    return f"{mantissa} × 10{str(math.floor(log10) + int(carry)).translate(_SUPERSCRIPTS)}"


def probability(value: float, thresholds: Sequence[float] = ()) -> str:
    """A probability that is never rounded across a threshold, nor onto 0 or 1."""
    digits = _digits_needed(value, thresholds, 4)
    rounded = round(value, digits)
    if rounded >= 1 or rounded <= 0:
        # A bound must clear the thresholds too: "> 0.9999" says nothing about 0.99999.
        gaps = [abs(each - rounded) for each in thresholds if 0 < each < 1]
        least = max([digits, *(math.ceil(-math.log10(gap) - 1e-6) for gap in gaps)])
        digits = _digits_needed(value, thresholds, least)
        if round(value, digits) >= 1:
            return f"> {1 - 10**-digits:.{digits}f}"
        if round(value, digits) <= 0:
            return f"< {10**-digits:.{digits}f}"
    return f"{value:.{digits}f}"


def number(value: float, thresholds: Sequence[float] = (), spread: float = 0.0) -> str:
    """An estimate to three significant figures, or more for a close threshold or a small spread."""
    if not math.isfinite(value):
        return "not available" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if abs(value) < TIE:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if 0 < spread < abs(value):
        magnitude = min(magnitude, math.floor(math.log10(spread)) + 1)
    if not thresholds and not spread and not -4 <= magnitude < 6:
        return "−" * (value < 0) + power_of_ten(math.log10(abs(value)))
    digits = _digits_needed(value, thresholds, max(0, 2 - magnitude))
    return f"{value:,.{digits}f}".replace("-", "−")


def as_written(value: float | date) -> str:
    """A value from the protocol: in full, unless it is an endless fraction such as 7/17."""
    if isinstance(value, date):
        return f"{value.day} {value:%B %Y}"
    endless = not math.isclose(value, float(f"{value:.9g}"), rel_tol=1e-13) and abs(value) < 1e3
    return (f"{value:.5g}…" if endless and value % 1 < 0.999 else f"{value:,.12g}").replace(
        "-", "−"
    )


def listed(items: Iterable[str], joint: str = "and") -> str:
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def spoken(name: str) -> str:
    """A protocol's name for something, as words."""
    return name.replace("_", " ")
