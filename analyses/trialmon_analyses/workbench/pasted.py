"""Numbers as people type and paste them. Whatever could be read in two ways is refused."""

import re

from ..methods import Sample
from ..numerals import DecimalMark, decimal

MAX_CHARACTERS = 200_000
MAX_VALUES = 10_000

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)
_BRACKETS = re.compile(r"(?:c|beta)?[(\[](.*)[)\]]", re.IGNORECASE | re.DOTALL)
# A heading or label is dropped, so a missing or mistyped number must not pass for one.
_LABEL = re.compile(r'"?(?!(n/?a|nan|null|inf|missing|[ol][\d.,]+)$)[^\W\d]', re.IGNORECASE)
_SUMMARY = re.compile(r"\b(n|mean|sd)\s{0,9}[=:]", re.IGNORECASE)
_NAMED_PRIORS = {"jeffreys": (0.5, 0.5), "uniform": (1.0, 1.0), "haldane": (0.0, 0.0)}


def tidied(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"This is longer than the limit of {MAX_CHARACTERS:,} characters.")
    # Spreadsheets group digits with spaces that do not break.
    text = re.sub(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}(?!\d))", "", text)
    return text.replace("−", "-").replace("–", "-").replace("\ufeff", "").strip()


def _quoted(text: str) -> str:
    return f'"{text[:20]}…"' if len(text) > 20 else f'"{text}"'


def _decimal(text: str, comma_is_decimal: bool) -> float:
    if not text:
        raise ValueError("A value is missing.")
    marks: frozenset[DecimalMark] = frozenset({","} if comma_is_decimal and "," in text else ())
    return decimal(text, marks, remedy="Write one of those.")


def number(text: str, comma_is_decimal: bool = False) -> float:
    """A decimal with a point or a comma, a fraction, or a percentage."""
    if text.endswith("%"):
        return float(f"{_decimal(text[:-1].strip(), comma_is_decimal) / 100:.15g}")
    top, slash, bottom = text.partition("/")
    if not (slash and top and bottom) or not top[-1].isdigit():
        return _decimal(text, comma_is_decimal)
    if not (divisor := _decimal(bottom.strip(), comma_is_decimal)):
        raise ValueError(f"{_quoted(text)} divides by zero.")
    return _decimal(top.strip(), comma_is_decimal) / divisor


def integer(text: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError(f"{_quoted(text)} could be thousands or a decimal. Leave out the point.")
    plain = re.sub("[, ]", "", text) if _GROUPED.fullmatch(text.replace(" ", ",")) else text
    if not re.fullmatch(r"[+-]?\d{1,18}(\.0+)?", plain, re.ASCII):
        raise ValueError(
            f"{_quoted(text)} is not a whole number." if text else "A count is missing."
        )
    return int(plain.partition(".")[0])


def _numbers(cells: list[str]) -> list[float]:
    if len(cells) > MAX_VALUES:
        raise ValueError(f"There are more than {MAX_VALUES:,} values.")
    # One plain decimal comma settles the rest; beside a decimal point it settles nothing.
    commas = [cell for cell in cells if "," in cell and not _GROUPED.fullmatch(cell.rstrip("%"))]
    if commas and any("." in cell for cell in cells):
        raise ValueError(f"{_quoted(commas[0])} has a comma among numbers with decimal points.")
    return [number(cell, bool(commas)) for cell in cells]


def _cells(line: str) -> list[str]:
    """Split at the strongest separator present, so that weaker ones can be part of a number."""
    for separator in (r"\t", ";", r",\s", r"\s+", ","):
        if re.search(separator, line):
            cells = [cell.strip() for cell in re.split(separator, line)]
            return (
                [cell for each in cells for cell in each.split()] if separator == r",\s" else cells
            )
    return [line]


def _lines(text: str) -> list[str]:
    """Without a heading. A blank line is a missing value, and would put pairs out of step."""
    if inside := _BRACKETS.fullmatch(text):
        text = inside[1].strip()
    lines = [line.strip().removesuffix(",").removesuffix(";") for line in text.splitlines()]
    if "" in lines:
        raise ValueError(f"Line {lines.index('') + 1} is blank. Remove missing values.")
    if not lines:
        raise ValueError("There are no numbers.")
    return lines


def column(text: str) -> tuple[float, ...]:
    """One number to a line, perhaps under a heading, or all on one line."""
    lines = _lines(text)
    if len(lines) > 1 and _LABEL.match(lines[0]):
        lines = lines[1:]
    elif len(lines) == 1:
        if re.fullmatch(r"[+-]?\d+,\d+%?", lines[0]):
            raise ValueError(
                f"{_quoted(lines[0])} could be one number or two. Use a decimal point, or put a"
                " space after the comma."
            )
        return tuple(_numbers(_cells(lines[0])))
    for line in lines:
        if len(line.split()) > 1 and line[0].isdigit() and not line.endswith(" %"):
            raise ValueError(f"{_quoted(line)} holds several values. Paste one column, or one row.")
    return tuple(_numbers(lines))


def measurements(text: str) -> tuple[float, ...] | Sample:
    """A column, or a summary such as "n = 10, mean = 1.58, sd = 1.23"."""
    before, *parts = _SUMMARY.split(text)
    if not parts:
        return column(text)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    given = {key.lower(): value.strip().rstrip(",;") for key, value in pairs}
    if before or len(parts) != 6 or len(given) != 3:
        raise ValueError('Write a summary as "n = 10, mean = 1.58, sd = 1.23".')
    return Sample(integer(given["n"]), *_numbers([given["mean"], given["sd"]]))


def _grid(text: str) -> list[list[str]]:
    """The cells, without a line of headings or a column of labels."""
    lines = _lines(re.sub(r"\]\s{0,9},?\s{0,99}\[", "\n", text).strip("[]"))
    if len(lines) == 1 and all(len(_cells(each.strip())) > 1 for each in lines[0].split(";")):
        lines = [each.strip() for each in lines[0].split(";")]
    if re.search(r"\b(totals?|sum)\b", text, re.IGNORECASE):
        raise ValueError("Leave out the totals.")
    rows = [_cells(line) for line in lines]
    if len(rows) > 1 and all(map(_LABEL.match, rows[0])):
        rows = rows[1:]
    if all(len(row) > 1 and _LABEL.match(row[0]) for row in rows):
        rows = [row[1:] for row in rows]
    if len({len(row) for row in rows}) > 1:
        raise ValueError("Every row needs the same number of values.")
    if len(rows) * len(rows[0]) > MAX_VALUES:
        raise ValueError(f"There are more than {MAX_VALUES:,} values.")
    return rows


def counts(text: str) -> tuple[tuple[int, ...], ...]:
    rows = _grid(text)
    if padded := [cell for row in rows for cell in row if re.fullmatch(r"0\d+", cell)]:
        raise ValueError(f"{_quoted(padded[0])} looks like the end of a larger number.")
    return tuple(tuple(map(integer, row)) for row in rows)


def table(text: str) -> tuple[tuple[float, ...], ...]:
    rows = _grid(text)
    values, width = _numbers([cell for row in rows for cell in row]), len(rows[0])
    return tuple(tuple(values[start : start + width]) for start in range(0, len(values), width))


def beta(text: str) -> tuple[float, ...]:
    """Two shapes, or the name of a prior."""
    if named := _NAMED_PRIORS.get(text.lower()):
        return named
    cells = [cell for line in _lines(text) for cell in _cells(line)]
    if len(cells) != 2:
        raise ValueError('Give two shapes, such as "0.5, 0.5", or write "Jeffreys" or "uniform".')
    return tuple(_numbers(cells))
